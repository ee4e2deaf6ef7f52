"""Internal: dm_control's `humanoid_CMU` as a task that can start from a pose. Importing this registers its id."""

import math
import warnings
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from baselines_repro.core import settings as check
from baselines_repro.core.errors import import_extra
from gail.vae.config import CONTROL_TIMESTEP

ENV_ID = "HumanoidCMU-v0"
FORWARD_SPEED = 62  # its place in a state
_FLOOR, _POSES_TO_FIND_THE_FLOOR = 0, 50
_PICTURE = {"width": 320, "height": 360}


def check_timestep(seconds: object) -> float:
    return check.number("control_timestep", seconds, 0.001, 1)


def import_suite() -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="glfw")
        return import_extra("dm_control.suite.humanoid_CMU", "dm-control", "Motion capture")


def default_physics() -> Any:
    suite = import_suite()
    return suite.Physics.from_xml_string(*suite.get_model_and_assets())


def states_of(motion: np.ndarray, positions: int) -> np.ndarray:
    """What does not depend on where the body is or which way it faces. [..., qpos + qvel] -> [..., 122].

    That is the root's height, which way is up, and the joints' angles; then the velocities of all, in the root's frame.
    """
    w, x, y, z = np.moveaxis(motion[..., 3:7], -1, 0)
    to_root = np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)],
            [2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)],
            [2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)],
        ]
    )
    travel = np.einsum("ij...,...j->...i", to_root, motion[..., positions : positions + 3])
    parts = (motion[..., 2:3], to_root[:, 2].T, motion[..., 7:positions], travel, motion[..., positions + 3 :])
    return np.concatenate(parts, axis=-1, dtype=np.float32)


def motion_of(poses: np.ndarray, physics: Any, timestep: float) -> np.ndarray:
    """Converted poses as the body can take them, each with its `qvel`. [T, qpos] -> [T - 1, qpos + qvel]."""
    import mujoco

    model, poses = physics.model.ptr, np.array(poses, order="C")
    poses[:, 3:7] /= np.linalg.norm(poses[:, 3:7], axis=1, keepdims=True)
    poses[:, 7:] = poses[:, 7:].clip(*model.jnt_range[1:].T)
    # The converted body hovers. Even a runner has a foot on the floor for a quarter of the time.
    data, some = mujoco.MjData(model), poses[:: math.ceil(len(poses) / _POSES_TO_FIND_THE_FLOOR)]
    poses[:, 2] -= np.quantile([_clearance(model, data, pose) for pose in some], 0.25)
    # A velocity is the one that led to its pose, as in the simulation. The converter's would give the next pose away.
    velocities = np.empty((len(poses) - 1, model.nv))
    for velocity, before, after in zip(velocities, poses, poses[1:], strict=False):
        mujoco.mj_differentiatePos(model, velocity, timestep, before, after)
    return np.hstack([poses[1:], velocities])


def _clearance(model: Any, data: Any, pose: np.ndarray) -> float:
    """The height of the body's lowest point."""
    import mujoco

    data.qpos[:] = pose
    mujoco.mj_kinematics(model, data)
    return min(mujoco.mj_geomDistance(model, data, _FLOOR, geom, math.inf, None) for geom in range(1, model.ngeom))


class HumanoidCMU(gymnasium.Env):
    """The stock body, whose actions are torques. The reward is the time, so a return is in seconds.

    An episode ends when the head is below `fall_height`.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    saved_attributes = ("simulation",)

    def __init__(
        self, control_timestep: float = CONTROL_TIMESTEP, fall_height: float = 0.9, render_mode: str | None = None
    ) -> None:
        self.physics, self.dt, self.render_mode = self._make_physics(), check_timestep(control_timestep), render_mode
        import mujoco

        self._mujoco, self._model, self._data = mujoco, self.physics.model.ptr, self.physics.data.ptr
        self._fall_height, self._head = check.number("fall_height", fall_height), self._data.body("head").xpos
        self._substeps = math.ceil(round(self.dt / self._model.opt.timestep, 6))
        self._model.opt.timestep = self.dt / self._substeps
        self._model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR
        self.observation_space = spaces.Box(-np.inf, np.inf, self._observe().shape, np.float32)
        self.action_space = spaces.Box(-1, 1, (self._model.nu,), np.float32)

    def _make_physics(self) -> Any:
        return default_physics()

    def _standing_angles(self) -> np.ndarray:
        return np.zeros(self._model.nq - 7)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        """Standing."""
        super().reset(seed=seed)
        self._mujoco.mj_resetData(self._model, self._data)
        self._data.qpos[7:] = self._standing_angles() + self.np_random.uniform(-0.01, 0.01, self._model.nq - 7)
        self._data.qpos[2] -= _clearance(self._model, self._data, self._data.qpos)
        return self._observe(), {}

    def start_from(self, motion: np.ndarray) -> np.ndarray:
        """Take a row of a clip's `motion`, but with no part under the floor. Returns the observation."""
        self._mujoco.mj_resetData(self._model, self._data)
        self._data.qpos[:], self._data.qvel[:] = np.split(motion, [self._model.nq])
        self._data.qpos[2] -= min(0.0, _clearance(self._model, self._data, self._data.qpos))
        self._mujoco.mj_kinematics(self._model, self._data)
        return self._observe()

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        self._data.ctrl[:] = action
        self._mujoco.mj_step(self._model, self._data, self._substeps)
        return self._observe(), self.dt, self.has_fallen(), False, {}

    def has_fallen(self) -> bool:
        return bool(self._head[2] < self._fall_height)

    def _observe(self) -> np.ndarray:
        return states_of(np.concatenate([self._data.qpos, self._data.qvel]), self._model.nq)

    @property
    def simulation(self) -> np.ndarray:
        return self.physics.get_state(self._mujoco.mjtState.mjSTATE_INTEGRATION)

    @simulation.setter
    def simulation(self, state: np.ndarray) -> None:
        self.physics.set_state(state, self._mujoco.mjtState.mjSTATE_INTEGRATION)

    def render(self) -> np.ndarray:
        """From the side, as long as it goes the way that most clips do."""
        from dm_control.mujoco import MovableCamera

        for update in (self._mujoco.mj_kinematics, self._mujoco.mj_comPos, self._mujoco.mj_camlight):
            update(self._model, self._data)
        camera = MovableCamera(self.physics, **_PICTURE)
        camera.set_pose([*self._data.qpos[:2], 0.85], distance=2.8, azimuth=0, elevation=-10)
        return camera.render().copy()


gymnasium.register(ENV_ID, f"{__name__}:HumanoidCMU", max_episode_steps=500)
