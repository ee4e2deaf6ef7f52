"""`gym.envs.mujoco`: Gymnasium's v4 tasks, a base for users' own, and what scripts read of mujoco-py's `sim`."""

import functools
from typing import Any, NamedTuple

import mujoco
import numpy as np
from gymnasium.envs.mujoco import mujoco_env

from baselines_repro.core.envs.catalogue import quieten_mujoco
from baselines_repro.core.envs.video import check_can_render, has_screen, prepare_to_render
from baselines_repro.legacy.gym import spaces
from baselines_repro.legacy.gym.core import Env
from baselines_repro.legacy.gym.paths import MUJOCO_TASKS
from baselines_repro.legacy.gym.task import Task, classes_on_demand


class MjSimState(NamedTuple):
    time: float
    qpos: np.ndarray
    qvel: np.ndarray
    act: np.ndarray | None
    udd_state: dict

    def flatten(self) -> np.ndarray:
        return np.concatenate([[self.time], self.qpos, self.qvel, [] if self.act is None else self.act])


class Sim:
    """A task's physics, with the methods of mujoco-py's MjSim."""

    def __init__(self, task: Any) -> None:
        self.model, self.data = task.model, task.data

    def step(self) -> None:
        mujoco.mj_step(self.model, self.data)

    def forward(self) -> None:
        mujoco.mj_forward(self.model, self.data)

    def reset(self) -> None:
        mujoco.mj_resetData(self.model, self.data)

    def get_state(self) -> MjSimState:
        data = self.data
        return MjSimState(data.time, data.qpos.copy(), data.qvel.copy(), data.act.copy() if self.model.na else None, {})

    def set_state(self, value: MjSimState) -> None:
        self.data.time, self.data.qpos[:], self.data.qvel[:] = value.time, value.qpos, value.qvel
        if value.act is not None:
            self.data.act[:] = value.act

    def set_state_from_flattened(self, value: np.ndarray) -> None:
        time, qpos, qvel, act = np.split(value, np.cumsum([1, self.model.nq, self.model.nv]))
        self.set_state(MjSimState(time.item(), qpos, qvel, act, {}))


class MujocoEnv(Task, mujoco_env.MujocoEnv, Env):  # type: ignore[misc]
    """A subclass gives `step` and `reset_model`. One step is taken here, to learn the observations' shape."""

    def __init__(self, model_path: str, frame_skip: int) -> None:
        quieten_mujoco()
        self.metadata = {"render.modes": ["human", "rgb_array", "depth_array"]}
        mujoco_env.MujocoEnv.__init__(self, model_path, frame_skip, None)
        self.metadata["video.frames_per_second"] = round(1 / self.dt)
        self.observation_space = convert_observation_to_space(self.step(np.zeros(self.model.nu))[0])

    @functools.cached_property
    def sim(self) -> Sim:
        return Sim(self)

    def do_simulation(self, ctrl: Any, n_frames: int) -> None:
        self._step_mujoco_simulation(ctrl, n_frames)  # Without Gymnasium's check: a batch of one action was accepted.

    def viewer_setup(self) -> None:
        """Where a subclass places `self.viewer.cam`."""

    def render(  # type: ignore[override]
        self, mode: str = "human", width: int | None = None, height: int | None = None, close: bool = False
    ) -> Any:
        renderer, window = self.mujoco_renderer, self.model.vis.global_
        size = (width or renderer.width, height or renderer.height)
        if size != (renderer.width, renderer.height):
            self._close_window()
            renderer.width, renderer.height = window.offwidth, window.offheight = size
        return super().render(mode, close)

    def _draw(self, mode: str) -> Any:
        if self.viewer is None and not has_screen():
            prepare_to_render()
            check_can_render("mujoco")
        if self.viewer is not (viewer := self.mujoco_renderer._get_viewer(mode)):
            self.viewer = viewer
            self.viewer_setup()
        return self.mujoco_renderer.render(mode)

    def _show(self) -> bool:
        self._draw("human")
        return True

    def _close_window(self) -> None:
        self.mujoco_renderer.close()
        self.mujoco_renderer._viewers.clear()
        self.viewer = self.mujoco_renderer.viewer = None


def convert_observation_to_space(observation: Any) -> Any:
    if isinstance(observation, dict):
        return spaces.Dict([(key, convert_observation_to_space(part)) for key, part in observation.items()])
    return spaces.Box(-np.inf, np.inf, np.shape(observation), np.asarray(observation).dtype)


def _add_look_ups(kind: str, count: str, *fields: str) -> None:
    """mujoco-py's `model.body_names`, `model.body_name2id(name)` and `data.get_body_xpos(name)`, and their like."""

    def names(model: Any) -> tuple[str, ...]:
        return tuple(getattr(model, kind)(index).name for index in range(getattr(model, count)))

    def read(field: str, data: Any, name: str) -> Any:
        value = getattr(getattr(data, kind)(name), field)
        return value.reshape(3, 3) if field == "xmat" else value[0] if len(value) == 1 else value

    setattr(mujoco.MjModel, f"{kind}_names", property(names))
    setattr(mujoco.MjModel, f"{kind}_name2id", lambda model, name: getattr(model, kind)(name).id)
    setattr(mujoco.MjModel, f"{kind}_id2name", lambda model, index: getattr(model, kind)(index).name)
    for field in fields:
        setattr(mujoco.MjData, f"get_{kind}_{field}", lambda data, name, field=field: read(field, data, name))


_add_look_ups("body", "nbody", "xpos", "xquat", "xmat", "xipos")
_add_look_ups("geom", "ngeom", "xpos", "xmat")
_add_look_ups("site", "nsite", "xpos", "xmat")
_add_look_ups("joint", "njnt", "qpos", "qvel")
_add_look_ups("actuator", "nu")
_add_look_ups("camera", "ncam")
mujoco.MjData.body_xpos, mujoco.MjData.body_xquat = mujoco.MjData.xpos, mujoco.MjData.xquat

__getattr__ = classes_on_demand(
    __name__,
    {
        f"{name}Env": (MujocoEnv, f"gymnasium.envs.mujoco.{module}_v{5 if name == 'Pusher' else 4}:{name}Env")
        for module, name in MUJOCO_TASKS.items()
    },
)
