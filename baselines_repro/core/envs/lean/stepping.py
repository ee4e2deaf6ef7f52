"""Which environments may be stepped lean, and doing the work of the wrappers that this skips."""

from collections.abc import Callable
from typing import Any

import numpy as np

from baselines_repro.core.envs.adapter import Adapter, Step, home_class, layers
from baselines_repro.core.envs.lean import physics
from baselines_repro.core.envs.wrappers.basic import ClipActionsWrapper
from baselines_repro.core.envs.wrappers.monitor import Monitor
from baselines_repro.core.overrides import is_stock


def lean_step(env: Any) -> Callable[[np.ndarray], Step] | None:
    """A `step` for actions that are clipped already, whose `info` has only what a Monitor puts there.

    It is None unless we made the task, nobody has changed it, and nothing is around it but our Monitor and clipping.
    """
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
    simulate, monitors = physics.stepper(home_class(task), task), [own for own in ours if isinstance(own, Monitor)]
    monitors.reverse()

    def step(action: np.ndarray) -> Step:
        observation, reward, terminated = simulate(action)
        limit._elapsed_steps += 1
        truncated = limit._elapsed_steps >= limit._max_episode_steps
        info: dict[str, Any] = {}
        for monitor in monitors:
            monitor.update(observation, reward, terminated or truncated, info)
        return observation, reward, terminated, truncated, info

    return step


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
    if not (type(env.env) is ClipActionsWrapper and (step := lean_step(env))):
        return False
    low, high = env.action_space.low, env.action_space.high  # type: ignore[attr-defined]
    vars(env).update(step=lambda action: step(np.minimum(np.maximum(action, low), high)), unclipped_step=step)
    return True
