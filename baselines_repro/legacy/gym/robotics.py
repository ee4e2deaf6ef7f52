"""`gym.envs.robotics`. gymnasium-robotics has kept these tasks as they were for mujoco-py, and here they run on ours.

In each class, Gymnasium's part comes first, so that its constructor ends in `RobotEnv`'s.
"""

import functools
import importlib
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.utils import EzPickle

from baselines_repro.core.envs.robotics import import_robotics
from baselines_repro.legacy.gym import spaces
from baselines_repro.legacy.gym.core import GoalEnv
from baselines_repro.legacy.gym.simulated import Simulated, find_model


def _todays(module: str) -> Any:
    import_robotics()
    return importlib.import_module(f"gymnasium_robotics.{module}")


_robot, _fetch, _hand = (_todays(f"envs.{name}") for name in ("robot_env", "fetch", "shadow_dexterous_hand"))
_ASSETS = Path(_robot.__file__).with_name("assets")


class RobotEnv(Simulated, _robot.MujocoPyRobotEnv, GoalEnv):  # type: ignore[name-defined]
    _mujoco_py, _utils = _robot.mujoco_py, _robot.mujoco_py_utils

    def __init__(self, model_path: str, initial_qpos: Any, n_actions: int, n_substeps: int) -> None:
        self.fullpath = find_model(self, model_path, _ASSETS)
        self.initial_qpos, self.n_substeps, self.viewer = initial_qpos, n_substeps, None
        self._viewers = {}
        self.seed()
        self._initialize_simulation()
        self._describe(self.dt)
        self.goal = self._sample_goal()
        observation = self._get_obs()
        like = {"observation": "observation", "achieved_goal": "achieved_goal", "desired_goal": "achieved_goal"}
        boxes: Any = {key: spaces.Box(-np.inf, np.inf, np.shape(observation[own])) for key, own in like.items()}
        self.observation_space, self.action_space = spaces.Dict(boxes), spaces.Box(-1.0, 1.0, (n_actions,))

    def _place_camera(self) -> None:
        self._viewer_setup()

    def render(  # type: ignore[override]
        self, mode: str = "human", width: int | None = None, height: int | None = None, close: bool = False
    ) -> Any:
        if close:
            return self._close_window()
        self._render_callback()
        return self._view(mode, width, height)


class FetchEnv(_fetch.MujocoPyFetchEnv, RobotEnv):  # type: ignore[name-defined]
    def __init__(
        self,
        model_path: str,
        n_substeps: int,
        gripper_extra_height: float,
        block_gripper: bool,
        has_object: bool,
        target_in_the_air: bool,
        target_offset: Any,
        obj_range: float,
        target_range: float,
        distance_threshold: float,
        initial_qpos: dict[str, Any],
        reward_type: str,
    ) -> None:
        _fetch.MujocoPyFetchEnv.__init__(
            self,
            *(gripper_extra_height, block_gripper, has_object, target_in_the_air, target_offset),
            *(obj_range, target_range, distance_threshold, reward_type),
            model_path=model_path,
            n_substeps=n_substeps,
            initial_qpos=initial_qpos,
        )


class HandEnv(_hand.MujocoPyHandEnv, RobotEnv):  # type: ignore[name-defined]
    def __init__(self, model_path: str, n_substeps: int, initial_qpos: Any, relative_control: bool) -> None:
        _hand.MujocoPyHandEnv.__init__(
            self, relative_control, model_path=model_path, n_substeps=n_substeps, initial_qpos=initial_qpos
        )


class ManipulateEnv(_hand.MujocoPyManipulateEnv, HandEnv):  # type: ignore[name-defined]
    def __init__(self, model_path: str, *args: Any, **kwargs: Any) -> None:
        _hand.MujocoPyManipulateEnv.__init__(self, *args, model_path=model_path, **kwargs)


class ManipulateTouchSensorsEnv(_hand.MujocoPyManipulateTouchSensorsEnv, ManipulateEnv):  # type: ignore[name-defined]
    def __init__(self, model_path: str, *args: Any, **kwargs: Any) -> None:
        _hand.MujocoPyManipulateTouchSensorsEnv.__init__(self, *args, model_path=model_path, **kwargs)


_HAND, _OBJECTS = "shadow_dexterous_hand", ("Block", "Egg", "Pen")
# A stock task -> its base, and the module of gymnasium-robotics that has it.
_STOCK: dict[str, tuple[type, str]] = {
    **{f"Fetch{name}Env": (FetchEnv, f"fetch.{name.lower()}") for name in ("Reach", "Push", "Slide")},
    "FetchPickAndPlaceEnv": (FetchEnv, "fetch.pick_and_place"),
    "HandReachEnv": (HandEnv, f"{_HAND}.reach"),
    **{f"Hand{name}Env": (ManipulateEnv, f"{_HAND}.manipulate_{name.lower()}") for name in _OBJECTS},
    **{
        f"Hand{name}TouchSensorsEnv": (ManipulateTouchSensorsEnv, f"{_HAND}.manipulate_{name.lower()}_touch_sensors")
        for name in _OBJECTS
    },
}


def _stock_class(name: str, base: type, module: str) -> type:
    modern = getattr(_todays(f"envs.{module}"), f"MujocoPy{name}")

    @functools.wraps(modern.__init__)
    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        modern.__init__(self, *args, **kwargs)
        EzPickle.__init__(self, *args, **kwargs)  # Not every argument, which a user's subclass would not take.

    return type(name, (modern, base), {"__module__": __name__, "__init__": __init__})


globals().update({name: _stock_class(name, *parts) for name, parts in _STOCK.items()})
