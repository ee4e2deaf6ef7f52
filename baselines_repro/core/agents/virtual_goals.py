"""On-policy hindsight: stretches of a rollout, told again as if the place where each ended had been its goal."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from baselines_repro.core import logger
from baselines_repro.core.agents.extras import Extras
from baselines_repro.core.envs.goals import longest_episode
from baselines_repro.core.envs.outputs import kept_info
from baselines_repro.core.envs.relabelling import Relabeller
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import Rollout
from baselines_repro.core.nests import Nest, map_nest

_ROLLOUTS_BEFORE_WARNING = 20
_MOST_EPISODES_IN_A_ROLLOUT = 8


def draw_segments(starts: np.ndarray, count: int, beta: float, least_steps: int) -> list[tuple[int, int, int]]:
    """Up to `count` of (environment, first step, last step), with distinct last steps, drawn by exp(beta * step).

    `starts` is [N, T + 1], and marks the observations that begin an episode. A segment runs back to one of those, or to
    the start of the rollout. It never ends with the rollout's first step, or with an episode's last.
    """
    steps = np.arange(starts.shape[1] - 1)
    firsts = np.maximum.accumulate(starts[:, :-1] * steps, axis=1)
    envs, lasts = np.nonzero(~starts[:, 1:] & (steps > 0) & (steps - firsts + 1 >= least_steps))
    # The largest of these are a draw without replacement, and no weight can overflow.
    chosen = np.argsort(-beta * lasts - np.random.gumbel(size=len(lasts)))[:count]
    return [
        (int(env), int(firsts[env, last]), int(last)) for env, last in zip(envs[chosen], lasts[chosen], strict=True)
    ]


class VirtualGoals:
    """Call `begin`, then `see` and `hear` for each step, then `relabelled`."""

    def __init__(self, venv: VecEnv, settings: Extras, nsteps: int) -> None:
        self._task, self._settings = Relabeller(venv), settings
        if nsteps < (least := max(2, settings.min_segment_steps + self._task.history)):
            raise UsageError(
                f"Hindsight needs rollouts of at least {least} steps, for min_segment_steps="
                f"{settings.min_segment_steps} and any stacked frames, but these have {nsteps}. Make them longer."
            )
        if nsteps > _MOST_EPISODES_IN_A_ROLLOUT * (limit := longest_episode(venv) or nsteps):
            logger.warn(
                f"A virtual goal costs as much as a rollout of {nsteps} steps, but no more than an episode's {limit} "
                f"can count. Hindsight does far more with rollouts of about {limit} steps, in more environments."
            )
        self._barren_rollouts: float = 0

    def begin(self) -> None:
        self._seen: list[Nest] = []
        self._infos: list[list[dict[str, Any]]] = []

    def see(self, observations: Nest) -> None:
        self._seen.append(self._task.raw(observations))

    def hear(self, infos: Sequence[dict[str, Any]]) -> None:
        self._infos.append([kept_info(info) for info in infos])

    def relabelled(self, rollout: Rollout, last_observations: Nest) -> tuple[Rollout, np.ndarray]:
        """A copy of one environment's rollout for each of K virtual goals, and which of their steps count, [K, T].

        The copies' values and log-probabilities are still those for the real goal.
        """
        self.see(last_observations)
        settings, seen = self._settings, map_nest(lambda *steps: np.stack(steps, axis=1), *self._seen)
        starts = np.column_stack([rollout.episode_starts.reshape(len(rollout.last_dones), -1), rollout.last_dones])
        segments = draw_segments(
            starts, settings.num_virtual_goals, settings.virtual_goal_beta, settings.min_segment_steps
        )
        # Graphs and ranks need batches of one size, so a goal that is not found leaves a copy of which nothing counts.
        copies = rollout.of_envs([env for env, _, _ in segments] + [0] * (settings.num_virtual_goals - len(segments)))
        used = np.zeros((settings.num_virtual_goals, len(self._infos)), bool)
        for copy, (env, first, last) in enumerate(segments):
            path = map_nest(lambda table, own=np.s_[env, first : last + 2]: table[own], seen)
            infos = [of_step[env] for of_step in self._infos[first : last + 1]]
            observations, rewards = self._task.retell(env, path, infos, settings.min_segment_speed)
            # Stacks that reach back before the rollout cannot be rewritten.
            unknown = 0 if starts[env, first] else self._task.history
            if len(rewards) - unknown >= settings.min_segment_steps:
                _overwrite(copies, copy * used.shape[1] + first, observations, rewards)
                used[copy, first + unknown : first + len(rewards)] = True
        self._warn_if_barren(bool(used.any()))
        return copies, used

    def _warn_if_barren(self, found_any: bool) -> None:
        self._barren_rollouts = -np.inf if found_any else self._barren_rollouts + 1
        if self._barren_rollouts == _ROLLOUTS_BEFORE_WARNING:
            logger.warn(
                f"{_ROLLOUTS_BEFORE_WARNING} rollouts have given no virtual goal. Check that achieved_goal moves and "
                "that compute_reward depends on the goals that it is given, or lower min_segment_steps and "
                "min_segment_speed."
            )


def _overwrite(copies: Rollout, first_row: int, observations: Nest, rewards: np.ndarray) -> None:
    """Write a segment into the rows, with its last step ending the episode."""
    end = first_row + len(rewards)
    map_nest(lambda rows, new: np.copyto(rows[first_row:end], new, "unsafe"), copies.observations, observations)
    copies.rewards[first_row:end] = rewards
    env, step = divmod(end, len(copies.rewards) // len(copies.last_dones))
    if step:
        copies.episode_starts[end] = True
    else:
        copies.last_dones[env - 1] = True
