"""mujoco-py, on the bindings that MuJoCo now has itself."""
