"""Which environments may be stepped lean, and doing the work of the wrappers that this skips."""

from typing import Any

import numpy as np

from baselines_repro.core.envs.adapter import Adapter, Step, home_class, layers
from baselines_repro.core.envs.lean import physics
from baselines_repro.core.envs.wrappers.basic import ClipActionsWrapper
from baselines_repro.core.envs.wrappers.monitor import Monitor
from baselines_repro.core.overrides import is_stock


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


def as_lean(env: Any) -> LeanTask | None:
    """None unless we made the task, nobody has changed it, and nothing is around it but our Monitor and clipping."""
    *around, task = layers(env)
    made = next((index for index, layer in enumerate(around) if "_made_from" in vars(layer)), None)
    if made is None or not physics.description_of(home_class(task)) or not getattr(task, "lean_step", True):
        return None
    if not (_can_be_skipped(around[:made]) and _are_as_made(around[made:]) and _is_unmodified(task)):
        return None
    monitors = [layer for layer in reversed(around) if isinstance(layer, Monitor)]
    return LeanTask(physics.Simulation(home_class(task), task), around[made], monitors)


def _can_be_skipped(wrappers: list[Any]) -> bool:
    """Those put around a task once it was made. Callers see to the clipping only where it is the outermost."""

    def is_plain(layer: Any, depth: int) -> bool:
        if isinstance(layer, Monitor):
            return is_stock(layer, Monitor, "step", "_step", "update") and not layer.info_keywords
        return type(layer) is Adapter or (type(layer) is ClipActionsWrapper and depth < 2 and "step" not in vars(layer))

    return all(is_plain(layer, depth) for depth, layer in enumerate(wrappers))


def _are_as_made(wrappers: list[Any]) -> bool:
    """Whether they are just what a stock id comes with. A user's id or function may hide any others among them."""
    limit, names = wrappers[0], [type(layer).__name__ for layer in wrappers]
    if names not in (["TimeLimit"], ["TimeLimit", "OrderEnforcing"]) or any("step" in vars(own) for own in wrappers):
        return False
    counts_steps = limit._max_episode_steps is not None and vars(limit).get("_max_episode_seconds") is None
    return counts_steps and not (limit._made_from["env_kwargs"] or limit._made_from["wrappers"])


def _is_unmodified(task: Any) -> bool:
    own, stock = vars(task), physics.stock_settings(home_class(task))
    is_patched = any(callable(getattr(type(task), name, None)) for name in own) or task.render_mode == "human"
    return stock is not None and not is_patched and all(repr(own.get(name)) == stock[name] for name in stock)


def choose(env: Adapter, lean: bool) -> bool:
    """For a batch's environment whose `info` nobody reads: step it lean from now on, or never. Says which."""
    if not lean:
        *_, task = layers(env)
        vars(task)["lean_step"] = False
    if not (type(env.env) is ClipActionsWrapper and (chosen := as_lean(env))):
        return False
    low, high = env.action_space.low, env.action_space.high  # type: ignore[attr-defined]
    vars(env).update(step=lambda action: chosen.step(np.minimum(np.maximum(action, low), high)), lean=chosen)
    return True
