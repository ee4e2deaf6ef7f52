"""`gym.envs.mujoco`: a base for users' own tasks, and Gymnasium's v4 tasks, all on `mujoco_py`."""

import dis
import inspect
import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from gymnasium.envs.mujoco import hopper_v4, mujoco_env

from baselines_repro.legacy.gym import spaces
from baselines_repro.legacy.gym.core import Env
from baselines_repro.legacy.gym.paths import MUJOCO_TASKS
from baselines_repro.legacy.gym.simulated import DEFAULT_SIZE, Simulated, find_model
from baselines_repro.legacy.gym.task import classes_on_demand
from baselines_repro.legacy.mujoco_py.columns import MjModel
from baselines_repro.legacy.mujoco_py.loading import load_model_from_path, load_todays_model
from baselines_repro.legacy.mujoco_py.sim import MjSim

_ASSETS = Path(mujoco_env.__file__).with_name("assets")


class MujocoEnv(Simulated, mujoco_env.MujocoEnv, Env):  # type: ignore[misc]
    """A subclass gives `step` and `reset_model`. One step is taken here, to learn the observations' shape."""

    camera_id = camera_name = mujoco_renderer = None  # type: ignore[assignment]
    rgb_rendering_tracking = True
    _has_columns = False

    def __init__(self, model_path: str, frame_skip: int, rgb_rendering_tracking: bool = True) -> None:
        self.fullpath, self.frame_skip = find_model(self, model_path, _ASSETS), frame_skip
        self.rgb_rendering_tracking, self.viewer = rgb_rendering_tracking, None
        self._viewers = {}
        if stock := getattr(self, "_stands_for", None):  # The subclass has gone around the stock task's constructor.
            defaults = {name: own.default for name, own in inspect.signature(stock).parameters.items()}
            settings = {f"_{name}": value for name, value in (defaults | _old_defaults(defaults)).items()}
            vars(self).update(settings | vars(self))
        self._has_columns = not stock and _reads_model_data(type(self))
        is_stock_file = Path(self.fullpath).parent == _ASSETS
        self.sim = MjSim((load_todays_model if is_stock_file else load_model_from_path)(self.fullpath))
        self.init_qpos, self.init_qvel = self.sim.data.qpos.copy(), self.sim.data.qvel.copy()
        self._describe(self.dt)
        self._set_action_space()
        self._learn_observations()
        self.seed()

    @property
    def sim(self) -> MjSim:
        return self.model._sim if type(self.model) is MjModel else self._sim

    @sim.setter
    def sim(self, sim: MjSim) -> None:
        self._sim, self.model, self.data = sim, sim.model, sim.data
        if self._has_columns:
            self.model = MjModel.of(sim)
            self.data = self.model.data

    def _learn_observations(self) -> None:
        observation = self.step(np.zeros(self.action_space.shape or ()))[0]
        self.obs_dim = np.size(observation)
        self._set_observation_space(observation)

    def _set_observation_space(self, observation: Any) -> Any:
        self.observation_space = convert_observation_to_space(observation)
        return self.observation_space

    def reset(self) -> Any:  # type: ignore[override]
        self.sim.reset()
        return self.reset_model()

    def set_state(self, qpos: Any, qvel: Any) -> None:
        model, data = self.sim.model, self.sim.data
        if (np.shape(qpos), np.shape(qvel)) != ((model.nq,), (model.nv,)):
            raise AssertionError(f"This model's qpos has {model.nq} numbers in one axis, and its qvel {model.nv}.")
        data.qpos[:], data.qvel[:] = qpos, qvel
        self._forward()

    def _forward(self) -> None:
        (self.model if self._has_columns else self.sim).forward()

    def do_simulation(self, ctrl: Any, n_frames: int) -> None:
        sim = self.sim
        if sim.model.nu:
            sim.data.ctrl[:] = np.ravel(ctrl) if self._has_columns else ctrl
        for _ in range(n_frames):
            (self.model if self._has_columns else sim).step()

    def get_body_com(self, body_name: str) -> np.ndarray:
        """In 2017 it was the centre of mass of the body with all that hangs on it. Later it was the body's position."""
        index = self.sim.model.body_name2id(body_name)
        return (self.data.subtree_com if self._has_columns else self.sim.data.xpos)[index]

    def get_body_comvel(self, body_name: str) -> np.ndarray:
        mujoco.mj_subtreeVel(self.sim.model, self.sim.data)
        return self.sim.data.subtree_linvel[self.sim.model.body_name2id(body_name)].copy()

    def get_body_xmat(self, body_name: str) -> np.ndarray:
        return self.sim.data.get_body_xmat(body_name).copy()

    def viewer_setup(self) -> None:
        """Where a subclass places `self.viewer.cam`."""

    def _place_camera(self) -> None:
        for name, value in (getattr(self.mujoco_renderer, "default_cam_config", None) or {}).items():
            setattr(self.viewer.cam, name, value)
        self.viewer_setup()

    def render(  # type: ignore[override]
        self,
        mode: str = "human",
        width: int | None = None,
        height: int | None = None,
        camera_id: int | None = None,
        camera_name: str | None = None,
        close: bool = False,
    ) -> Any:
        """A picture is taken by the camera called "track", if there is one."""
        if close:
            return self._close_window()
        if camera_id is not None and camera_name is not None:
            raise ValueError("Give camera_id or camera_name, but not both.")
        if camera_id is None and camera_name is None:
            camera_id, camera_name = self.camera_id, self.camera_name
        if camera_name is not None:
            camera_id = self.sim.model.camera_name2id(camera_name)
        elif camera_id is None and self.rgb_rendering_tracking:
            camera_id = self.sim.model._camera_name2id.get("track")
        return self._view(mode, width, height, camera_id)


class _StockTask(MujocoEnv):
    """Gymnasium's constructor makes it, and it is simulated as Gymnasium does it, so that it can be stepped lean."""

    _xml_file: str | None = None

    def _construct(self, constructor: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        """Every v3 task took an `xml_file` first."""
        parameters = inspect.signature(constructor).parameters
        self.rgb_rendering_tracking = kwargs.pop("rgb_rendering_tracking", True)
        if args and isinstance(args[0], str | os.PathLike):
            names = [name for name in parameters if name not in ("self", "xml_file", "use_contact_forces")]
            kwargs, args = dict(zip(["xml_file", *names], args, strict=False)) | kwargs, ()
        if "xml_file" in kwargs:
            self._xml_file = find_model(self, kwargs.pop("xml_file"), _ASSETS)
        if self._is_subclass:
            kwargs = _old_defaults(parameters) | kwargs
        self._picture_size = kwargs.get("width", DEFAULT_SIZE), kwargs.get("height", DEFAULT_SIZE)
        # Without a rate, or Gymnasium would insist on the stock file's time step.
        self.metadata = {"render_modes": hopper_v4.HopperEnv.metadata["render_modes"]}
        constructor(self, *args, **kwargs)
        self._describe(self.dt)

    @property
    def _is_subclass(self) -> bool:
        return "_stands_for" not in vars(type(self))

    def _finish_making(self) -> None:
        if self._is_subclass or self._xml_file:
            self._learn_observations()
        else:
            (self.obs_dim,) = self.observation_space.shape or ()

    def _initialize_simulation(self) -> tuple[Any, Any]:
        """A file that still loads is not translated, so that a saved policy plays alike without the launcher."""
        self.fullpath = self._xml_file or self.fullpath
        try:
            self.sim = MjSim(load_todays_model(self.fullpath))
        except ValueError:
            self.sim = MjSim(load_model_from_path(self.fullpath))
        return self.model, self.data

    def _forward(self) -> None:
        self.model._apply_changes(self.data)
        mujoco.mj_forward(self.model, self.data)

    def do_simulation(self, ctrl: Any, n_frames: int) -> None:
        self.model._apply_changes(self.data)
        self._step_mujoco_simulation(ctrl, n_frames)  # Without Gymnasium's check: a batch of one action was accepted.


def _old_defaults(parameters: Any) -> dict[str, bool]:
    """The ant observed its contact forces."""
    return {"use_contact_forces": True} if "use_contact_forces" in parameters else {}


def _reads_model_data(task: type) -> bool:
    """Whether a class was written for mujoco-py 0.5: only there did a model have its `data`."""
    users = (kind for kind in task.__mro__ if not kind.__module__.startswith(("baselines_repro.", "gymnasium.")))
    for method in (member for kind in users for member in vars(kind).values() if inspect.isfunction(member)):
        attributes = (each.argval if each.opname == "LOAD_ATTR" else None for each in dis.get_instructions(method))
        if ("model", "data") in itertools.pairwise(attributes):
            return True
    return False


def convert_observation_to_space(observation: Any) -> Any:
    if isinstance(observation, dict):
        return spaces.Dict([(key, convert_observation_to_space(part)) for key, part in observation.items()])
    return spaces.Box(-np.inf, np.inf, np.shape(observation), np.asarray(observation).dtype)


__getattr__ = classes_on_demand(
    __name__,
    {
        f"{name}Env": (_StockTask, f"gymnasium.envs.mujoco.{module}_v{5 if name == 'Pusher' else 4}:{name}Env")
        for module, name in MUJOCO_TASKS.items()
    },
)
