"""Where each of mujoco-py's modules gets its names."""

PATHS: dict[str, list[str]] = {"mujoco_py": []}
