"""Internal: a planar arm of three to six hinges that reaches for a target, on MuJoCo."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces, utils
from gymnasium.envs.mujoco import MujocoEnv

from baselines_repro.core import settings as check
from deepq_branching.reachers import REACHERS, Reacher

_LINK, _HEIGHT, _REACHED = 0.1, 0.01, 0.02
_FRAME_SKIP = 2


def model_xml(task: Reacher) -> str:
    reach = task.goal_radii[1]
    arm = '<body name="fingertip" pos="0.11 0 0"><geom type="sphere" size="0.01" rgba="0 0.8 0.6 1"/></body>'
    for index, limit in reversed(list(enumerate(task.hinge_limits))):
        position = f"{_LINK} 0 0" if index else f"0 0 {_HEIGHT}"
        bounds = f'range="{-limit} {limit}"' if limit else ""
        arm = f"""<body pos="{position}">
            <joint name="hinge{index}" type="hinge" axis="0 0 1" armature="1" damping="1" {bounds}/>
            <geom type="capsule" fromto="0 0 0 {_LINK} 0 0" size="0.01" rgba="0 0.4 0.6 1"/>{arm}</body>"""
    slide = f'type="slide" range="{-reach - 0.07} {reach + 0.07}"'
    motors = (
        f'<motor joint="hinge{index}" gear="200" ctrlrange="-0.5 0.5"/>' for index in range(len(task.hinge_limits))
    )
    return f"""<mujoco>
        <compiler angle="radian"/>
        <option integrator="RK4" timestep="0.01" gravity="0 0 -9.81"/>
        <default><geom contype="0" conaffinity="0"/></default>
        <worldbody>
            <geom type="plane" size="{reach + 0.1} {reach + 0.1} 1" rgba="0.9 0.9 0.9 1"/>
            {arm}
            <body name="target" pos="0.1 -0.1 {_HEIGHT}">
                <joint axis="1 0 0" ref="0.1" {slide}/><joint axis="0 1 0" ref="-0.1" {slide}/>
                <geom type="sphere" size="{_REACHED}" rgba="0.9 0.2 0.2 1"/>
            </body>
        </worldbody>
        <actuator>{"".join(motors)}</actuator>
    </mujoco>"""


class ReacherEnv(MujocoEnv, utils.EzPickle):
    """The reward is minus the distance from before the step, and minus the squared action. Within 2 cm, it ends."""

    metadata = {"render_modes": ["human", "rgb_array", "depth_array"], "render_fps": 50}  # noqa: RUF012

    def __init__(self, joints: int, **kwargs: Any) -> None:
        utils.EzPickle.__init__(self, joints, **kwargs)
        self._joints = check.one_of("joints", joints, REACHERS)
        self._task = REACHERS[self._joints]
        observations = spaces.Box(-np.inf, np.inf, (3 * self._joints + 5,), np.float64)
        camera = {"distance": 3 * self._task.goal_radii[1] + 0.3, "elevation": -90.0, "lookat": np.zeros(3)}
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "reacher.xml")).write_text(model_xml(self._task))
            super().__init__(str(path), _FRAME_SKIP, observations, **{"default_camera_config": camera, **kwargs})

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:  # type: ignore[override]
        distance, effort = float(np.linalg.norm(self._offset())), float(np.square(action).sum())
        self.do_simulation(action, self.frame_skip)
        if self.render_mode == "human":
            self.render()
        info = {"reward_dist": -distance, "reward_ctrl": -effort}
        return self._observe(), -distance - effort, distance < _REACHED, False, info

    def reset_model(self) -> np.ndarray:
        random, (nearest, farthest) = self.np_random, self._task.goal_radii
        positions = self.init_qpos + random.uniform(-0.1, 0.1, self.model.nq)
        while not nearest < np.linalg.norm(target := random.uniform(-farthest, farthest, 2)) < farthest:
            pass
        velocities = self.init_qvel + random.uniform(-0.005, 0.005, self.model.nv)
        positions[-2:], velocities[-2:] = target, 0
        self.set_state(positions, velocities)
        return self._observe()

    def _offset(self) -> np.ndarray:
        return self.get_body_com("fingertip") - self.get_body_com("target")

    def _observe(self) -> np.ndarray:
        angles, target = np.split(self.data.qpos, [self._joints])
        return np.concatenate([np.cos(angles), np.sin(angles), target, self.data.qvel[: self._joints], self._offset()])
