"""Which environments may be stepped lean, and doing the work of the wrappers that this skips."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from baselines_repro.core.envs.adapter import Adapter, Reset, Step, home_class, layers
from baselines_repro.core.envs.mujoco import physics
from baselines_repro.core.envs.patches import is_unpatched
from baselines_repro.core.envs.vector.dummy import DummyVecEnv
from baselines_repro.core.envs.vector.normalize import VecNormalize
from baselines_repro.core.envs.wrappers.basic import ClipActionsWrapper
from baselines_repro.core.envs.wrappers.monitor import Monitor
from baselines_repro.core.overrides import is_stock

# With `reset` stock too, no code of the user's runs within a rollout, so none can change the task there.
_METHODS = ("step", "reset")
# A constant in the place of one of these is a patch as well.
_PROPERTIES = ("dt", "healthy_reward", "is_healthy", "terminated", "contact_cost", "contact_forces")


class LeanTask:
    """Its actions must be clipped already, and its `info` has only what a Monitor puts there."""

    def __init__(self, simulation: physics.Simulation, limit: Any, monitors: list[Monitor]) -> None:
        self.simulation, self._limit, self._monitors = simulation, limit, monitors

    @property
    def steps_left(self) -> int:
        return max(1, self._limit._max_episode_steps - self._limit._elapsed_steps)

    def step(self, action: np.ndarray) -> Step:
        observation, reward, terminated = self.simulation.step(action)
        return observation, reward, terminated, *self.count(observation, [reward], terminated)

    def count(self, observation: np.ndarray, rewards: list[float], terminated: bool) -> tuple[bool, dict[str, Any]]:
        """Tell the wrappers of some steps of one episode. Returns the last one's `truncated` and `info`."""
        truncated = len(rewards) >= self.steps_left
        self._limit._elapsed_steps += len(rewards)
        info: dict[str, Any] = {}
        for monitor in self._monitors:
            monitor.skip(rewards[:-1])
            monitor.update(observation, rewards[-1], terminated or truncated, info)
        return truncated, info


class LeanAdapter(Adapter):
    """A batch's environment whose `info` nobody reads. It is stepped lean whenever it was last found unchanged."""

    lean: LeanTask | None

    def reconsider(self) -> LeanTask | None:
        self.lean = _as_lean_for_all(self)
        return self.lean

    def step(self, action: ArrayLike) -> Step:
        if self.lean is None:
            return super().step(action)
        return self.lean.step(np.minimum(np.maximum(action, self.env._low), self.env._high))

    def reset(self, **kwargs: Any) -> Reset:
        result = super().reset(**kwargs)
        self.reconsider()
        return result


def as_lean(env: Adapter) -> LeanTask | None:
    """None unless we made the task, its code is unchanged, and nothing is around it but our Monitor and clipping."""
    *around, task = layers(env)
    made = next((index for index, layer in enumerate(around) if "_made_from" in vars(layer)), None)
    if made is None or not physics.description_of(home_class(task)) or not getattr(task, "lean_step", True):
        return None
    if not (_can_be_skipped(around[:made]) and _are_as_made(around[made:]) and _is_unmodified(task)):
        return None
    if not (simulation := physics.simulation_of(home_class(task), task)):
        return None
    monitors = [layer for layer in reversed(around) if isinstance(layer, Monitor)]
    return LeanTask(simulation, around[made], monitors)


def is_plain_adapter(layer: object) -> bool:
    return type(layer) in (Adapter, LeanAdapter) and is_unpatched(layer, *_METHODS, kind=Adapter)


def _can_be_skipped(wrappers: list[Any]) -> bool:
    """Those put around a task once it was made. Callers see to the clipping only where it is the outermost."""

    def is_plain(layer: object, depth: int) -> bool:
        if isinstance(layer, Monitor):
            is_ours = is_stock(layer, Monitor, "step", "_step", "update") and is_unpatched(layer, *_METHODS, "skip")
            return is_ours and not layer.info_keywords
        if type(layer) is ClipActionsWrapper:
            return depth < 2 and is_unpatched(layer, *_METHODS)
        return is_plain_adapter(layer)

    return all(is_plain(layer, depth) for depth, layer in enumerate(wrappers))


def _are_as_made(wrappers: list[Any]) -> bool:
    """Whether they are just what a stock id comes with. A user's id or function may hide any others among them."""
    limit, names = wrappers[0], [type(layer).__name__ for layer in wrappers]
    if names not in (["TimeLimit"], ["TimeLimit", "OrderEnforcing"]):
        return False
    if not all(is_unpatched(layer, *_METHODS) for layer in wrappers):
        return False
    counts_steps = limit._max_episode_steps is not None and vars(limit).get("_max_episode_seconds") is None
    return counts_steps and not limit._made_from["wrappers"]


def _is_unmodified(task: Any) -> bool:
    kind = home_class(task)
    if not (is_unpatched(task, *_METHODS) and is_unpatched(task, "__init__", kind=kind)):
        return False
    if any(type(getattr(type(task), name)) is not property for name in _PROPERTIES if hasattr(type(task), name)):
        return False
    first = task.mujoco_renderer  # It keeps the model that the task was made with.
    if getattr(first, "model", None) is not task.model or task.render_mode == "human" or physics.has_callback():
        return False
    return physics.is_as_described(kind)


def _as_lean_for_all(env: Adapter) -> LeanTask | None:
    """For steps that go on through a batch, where a patch could read their `info`."""
    is_unread = all(is_unpatched(env, "step", kind=kind) for kind in (DummyVecEnv, VecNormalize))
    return as_lean(env) if is_unread and type(env.env) is ClipActionsWrapper else None


def choose(env: Adapter, lean: bool) -> bool:
    """For a batch's environment whose `info` nobody reads: step it lean while it is unchanged, or never.

    Says whether it is stepped lean now.
    """
    if not lean:
        *_, task = layers(env)
        vars(task)["lean_step"] = False
    if not (chosen := _as_lean_for_all(env)):
        return False
    env.__class__, vars(env)["lean"] = LeanAdapter, chosen
    return True


def hand_over(env: Adapter) -> None:
    """Undo `choose` for an environment that a script is given, since that may read `info` or change it at any step."""
    if isinstance(env, LeanAdapter):
        del env.lean
        env.__class__ = Adapter  # type: ignore[assignment]


def reconsider(batch: object) -> None:
    """Have the chosen environments of a batch look for changes now, and not only at their next reset."""
    if isinstance(batch, DummyVecEnv):
        for env in vars(batch).get("_adapted", ()):
            if isinstance(env, LeanAdapter):
                env.reconsider()
