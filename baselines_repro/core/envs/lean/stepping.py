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
    every = list(layers(env))
    task, made = every[-1], next((index for index, own in enumerate(every) if "_made_from" in vars(own)), None)
    if made is None or not physics.description_of(home_class(task)) or not getattr(task, "lean_step", True):
        return None
    ours, inside, made_from = every[:made], every[made:], every[made]._made_from
    limit = next((layer for layer in inside if "_elapsed_steps" in vars(layer)), None)
    if limit is None or made_from["env_kwargs"] or made_from["wrappers"] or not all(map(_can_be_skipped, ours)):
        return None
    if any("step" in vars(layer) for layer in inside) or not _is_unmodified(task):
        return None
    monitors = [layer for layer in reversed(ours) if isinstance(layer, Monitor)]
    return LeanTask(physics.Simulation(home_class(task), task), limit, monitors)


def _can_be_skipped(layer: Any) -> bool:
    if isinstance(layer, Monitor):
        return is_stock(layer, Monitor, "step", "_step", "update") and not layer.info_keywords
    return type(layer) is Adapter or (type(layer) is ClipActionsWrapper and "step" not in vars(layer))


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
