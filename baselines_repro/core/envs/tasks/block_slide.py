"""A block that is pushed into the corner of two slippery walls, on MuJoCo."""

import math
import tempfile
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from gymnasium import spaces, utils
from gymnasium.envs.mujoco import MujocoEnv

_START, _GOAL, _REACHED, _MOST_FORCE = (0.5, 0.6), (0.15, 0.15), 0.005, 15
_FRAME_SKIP = 5
_NEAR_WALL = 0.151

# The walls are planes, which no speed can pass through, and the boxes behind them are only to be seen.
# Contacts are hard and overdamped, so that the block hardly sinks in or bounces.
_MODEL = f"""<mujoco>
    <option timestep="0.005" gravity="0 0 0"/>
    <visual><headlight ambient="0.5 0.5 0.5" diffuse="0.5 0.5 0.5" specular="0 0 0"/></visual>
    <default>
        <geom condim="1" solref="0.01 2" solimp="0.99 0.99" contype="0" conaffinity="0" rgba="0.35 0.35 0.4 1"/>
        <joint type="slide" damping="0.05"/>
        <motor ctrlrange="{-_MOST_FORCE} {_MOST_FORCE}"/>
    </default>
    <worldbody>
        <geom type="plane" size="3 3 1" rgba="0.92 0.92 0.9 1"/>
        <geom name="wall_x" type="plane" zaxis="1 0 0" size="1 1 1" conaffinity="1" group="3"/>
        <geom name="wall_y" type="plane" zaxis="0 1 0" size="1 1 1" conaffinity="1" group="3"/>
        <geom type="box" pos="-0.03 1.47 0.15" size="0.03 1.53 0.15"/>
        <geom type="box" pos="1.5 -0.03 0.15" size="1.5 0.03 0.15"/>
        <site name="goal" pos="{_GOAL[0]} {_GOAL[1]} 0.32" size="0.015" rgba="0.1 0.7 0.3 1"/>
        <body name="block" pos="{_START[0]} {_START[1]} 0.15">
            <joint name="x" axis="1 0 0" ref="{_START[0]}"/><joint name="y" axis="0 1 0" ref="{_START[1]}"/>
            <geom name="block" type="box" size="0.15 0.15 0.15" mass="0.5" contype="1" rgba="0.9 0.5 0.15 1"/>
        </body>
    </worldbody>
    <actuator><motor joint="x"/><motor joint="y"/></actuator>
</mujoco>"""


class BlockSlide(MujocoEnv, utils.EzPickle):
    """The observation is the position and velocity of the block's centre, and the action a force in newtons.

    `info` has `contact_force`, with which the walls push the block at the end of the step, and `is_success`, which says
    that it is then within 5 mm of the goal.
    """

    metadata = {"render_modes": ["human", "rgb_array", "depth_array"], "render_fps": 40}  # noqa: RUF012
    saved_attributes = ()  # MuJoCo's state is all that it has.

    def __init__(self, **kwargs: Any) -> None:
        utils.EzPickle.__init__(self, **kwargs)
        observations = spaces.Box(-np.inf, np.inf, (4,), np.float64)
        camera = {"distance": 1.7, "azimuth": 90.0, "elevation": -90.0, "lookat": np.array([0.42, 0.42, 0.15])}
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "block_slide.xml")).write_text(_MODEL)
            super().__init__(str(path), _FRAME_SKIP, observations, **{"default_camera_config": camera, **kwargs})

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:  # type: ignore[override]
        data, (push_x, push_y) = self.data, np.asarray(action).tolist()
        data.ctrl = push_x, push_y
        mujoco.mj_step(self.model, data, _FRAME_SKIP)
        mujoco.mj_forward(self.model, data)  # Or the force would be that of one frame earlier.
        if self.render_mode == "human":
            self.render()
        position = data.qpos.tolist()
        distance = math.dist(position, _GOAL)
        reward = -15 * distance - 0.02 * (push_x * push_x + push_y * push_y)
        info = {"contact_force": data.qfrc_constraint.copy(), "is_success": distance < _REACHED}
        return np.array(position + data.qvel.tolist()), reward, False, False, info

    def reset_model(self) -> np.ndarray:
        self.set_state(self.init_qpos, self.init_qvel)
        return self.state_vector()


def block_slide_regions(observation: np.ndarray) -> int:
    """The published modes: 2 at the wall x = 0, else 1 at the wall y = 0, else 0."""
    return 2 if observation[0] <= _NEAR_WALL else int(observation[1] <= _NEAR_WALL)
