"""Taking and restoring an environment in mid-episode, where that is exact: classic control, MuJoCo and our own."""

from typing import TYPE_CHECKING, Any

import numpy as np

from baselines_repro.core.envs.adapter import Adapter, home_class, layers
from baselines_repro.core.registry import TASKS

if TYPE_CHECKING:
    from gymnasium.envs.mujoco import MujocoEnv

_MUJOCO_PACKAGES = ("gymnasium.envs.mujoco.", *(f"{name}." for name, (_, kind) in TASKS.items() if kind == "mujoco"))


def env_state(env: Adapter) -> dict[str, Any] | None:
    """What `restore_env` needs, or None for a task that cannot be restored."""
    task = env.unwrapped
    family = home_class(task).__module__
    if family.startswith(_MUJOCO_PACKAGES):
        physics = _mujoco_state(task)
    elif family.startswith(("gymnasium.envs.classic_control.", "gym.envs.classic_control.")):
        physics = {"state": np.array(task.state)}
    elif hasattr(type(task), "saved_attributes"):
        physics = _mujoco_state(task) if any(base.__name__ == "MujocoEnv" for base in type(task).__mro__) else {}
    else:
        return None
    return {
        "physics": physics,
        "generator": task.np_random.bit_generator.state,
        "wrappers": [{name: _copy(getattr(layer, name)) for name in _changing(layer)} for layer in layers(env)],
    }


def restore_env(env: Adapter, state: dict[str, Any]) -> None:
    """Put an environment that has just been reset into the given state."""
    task = env.unwrapped
    if "state" in state["physics"]:
        task.state = state["physics"]["state"].copy()
    elif state["physics"]:
        _restore_mujoco(task, state["physics"])
    task.np_random.bit_generator.state = state["generator"]
    for layer, attributes in zip(layers(env), state["wrappers"], strict=True):
        for name in _changing(layer):
            setattr(layer, name, _copy(attributes[name]))


def _changing(layer: Any) -> tuple[str, ...]:
    if hasattr(type(layer), "saved_attributes"):
        return layer.saved_attributes
    return ("_elapsed_steps",) if "_elapsed_steps" in vars(layer) else ()


def _copy(value: object) -> object:
    return value.copy() if isinstance(value, list | np.ndarray) else value


def _mujoco_state(task: "MujocoEnv") -> dict[str, np.ndarray]:
    import mujoco

    kind = mujoco.mjtState.mjSTATE_INTEGRATION
    integration = np.empty(mujoco.mj_stateSize(task.model, kind))
    mujoco.mj_getState(task.model, task.data, integration, kind)
    # Ant, Humanoid and Reacher compute rewards from positions that are a sub-step old, so these cannot be recomputed.
    return {"integration": integration, "xpos": task.data.xpos.copy(), "xipos": task.data.xipos.copy()}


def _restore_mujoco(task: "MujocoEnv", state: dict[str, np.ndarray]) -> None:
    import mujoco

    mujoco.mj_setState(task.model, task.data, state["integration"], mujoco.mjtState.mjSTATE_INTEGRATION)
    task.data.xpos[:] = state["xpos"]
    task.data.xipos[:] = state["xipos"]
