"""The way from a rollout to an update that PPO2, A2C and ACKTR share, on which the `Extras` take effect."""

import contextlib
import dataclasses
import math
from abc import ABC, abstractmethod
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from baselines_repro import logger
from baselines_repro.core.agents.on_policy import RolloutAgent
from baselines_repro.core.agents.rollout_scorer import RolloutScorer
from baselines_repro.core.agents.virtual_goals import VirtualGoals
from baselines_repro.core.envs.vector.base import VecStep
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.returns import explained_variance
from baselines_repro.core.experience.rollout import GivenRollout, Rollout
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest
from baselines_repro.core.runtime.acting_copy import ActingCopy
from baselines_repro.core.training.loop import EnvRunner

ROLLOUT_STATS = ("explained_variance", "virtual_goals", "virtual_steps")  # All that a warm-up's updates give.


class TrainingBatch(NamedTuple):
    rollout: Rollout
    returns: np.ndarray
    used: np.ndarray | None = None  # which steps count, if not all


class ActorCriticAgent(RolloutAgent, ABC):
    """A subclass also sets these three. Its config has `lam` and `extras`."""

    ranks: Ranks
    model: Any  # with `weights`, `state_dict` and `load_state_dict`
    scorer: RolloutScorer  # It is used only for the extras that are chosen.

    def __post_init__(self) -> None:
        super().__post_init__()
        self._extras = extras = self.config.extras
        self._copy = ActingCopy(self.model.weights, extras.update_period) if extras.update_period > 1 else None
        if self._copy:
            self.collector.reach_network_through(self._copy.in_place())
        self._goals = VirtualGoals(self.env, extras, self.config.nsteps) if extras.num_virtual_goals else None
        # In rollouts of this run: how many there have been, and when the warm-up and the value statistics end.
        self._rollouts, self._warm_after, self._frozen_after = 0, 0, math.inf

    def prepare(self, updates: int, steps_before: int = 0) -> None:
        """Get ready for a run of so many updates, after `steps_before` in earlier ones. Every rank must call this."""
        extras, batch = self._extras, self.config.nsteps * self.env.num_envs
        self._warm_after = max(0, math.ceil((extras.warm_up_steps - steps_before) / batch))
        if extras.freeze_values_after is not None:
            self._frozen_after = max(0, math.ceil((extras.freeze_values_after - steps_before) / batch))
        if len(set(self.ranks.gather((self._warm_after, self._frozen_after, extras.normalize_values)))) > 1:
            raise UsageError("All ranks must have the same warm-up and value normaliser, or some would wait.")
        if 0 < updates <= self._warm_after:
            logger.warn(
                f"warm_up_steps={extras.warm_up_steps} takes up this whole run, so the policy is not trained. "
                "Give more steps, or lower it."
            )

    def collect_fast(self, env_runner: EnvRunner, steps: int) -> int:
        taken = 0 if self._goals else super().collect_fast(env_runner, steps)
        if not self._copy:
            return taken
        with self._copy.in_place():  # No hook sees these steps, so the weights need not be exchanged for each.
            deque(env_runner.advance(self, steps - taken), maxlen=0)
        return steps

    def begin(self, steps: int, num_envs: int) -> None:
        super().begin(steps, num_envs)
        if self._goals:
            self._goals.begin()

    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        if self._goals:
            self._goals.see(observations)
        return super().act(observations, starts)

    def observe(self, step: VecStep) -> None:
        super().observe(step)
        if self._goals:
            self._goals.hear(step[3])

    def update(self, observations: Nest, starts: np.ndarray, remaining: float) -> dict[str, float]:
        rollout = self.collector.finish(observations, starts)
        lesson = TrainingBatch(rollout, rollout.returns(self.config.gamma, self.config.lam))
        stats = {"explained_variance": explained_variance(rollout.values, lesson.returns)}
        if self._goals:
            virtual, used = self._goals.relabelled(rollout, observations)
            lesson = self._with_hindsight(lesson, virtual, used.ravel())
            stats |= {"virtual_goals": int(used.any(axis=1).sum()), "virtual_steps": int(used.sum())}
        self._rollouts += 1
        is_warm = self._rollouts > self._warm_after
        if self._copy and is_warm:
            self._copy.before_update()
        if self._extras.normalize_values:
            lesson = self._normalize(lesson)
        if is_warm:
            stats = self.learn_from(lesson, remaining) | stats
        else:
            self.skip_update(len(rollout.actions))
        if self.model and not isinstance(rollout, GivenRollout):
            self.model.count_observations(rollout.observations, self.ranks)
        return stats

    @abstractmethod
    def learn_from(self, lesson: TrainingBatch, remaining: float) -> dict[str, float]: ...

    def skip_update(self, steps: int) -> None:
        """So many steps have gone by without an update."""

    def _with_hindsight(self, real: TrainingBatch, virtual: Rollout, used: np.ndarray) -> TrainingBatch:
        """The weights that acted judge the virtual steps afresh, since those have other goals."""
        with self._copy.in_place() if self._copy else contextlib.nullcontext():
            values, neglogp = self.scorer.score(virtual)
        neglogp = virtual.neglogp if self._extras.keep_log_probabilities else neglogp
        virtual = dataclasses.replace(virtual, values=values, neglogp=neglogp)
        returns = np.append(real.returns, virtual.returns(self.config.gamma, self.config.lam))
        return TrainingBatch(real.rollout.beside(virtual), returns, np.append(np.ones(len(real.returns), bool), used))

    def _normalize(self, lesson: TrainingBatch) -> TrainingBatch:
        """In the critic's own units, so that no weight or limit in the loss depends on the size of the rewards."""
        scale, (rollout, returns, used) = self.scorer.value_scale, lesson
        assert scale is not None
        if self._rollouts <= self._frozen_after:
            scale.absorb(returns if used is None else returns[used], self.ranks)
        if self._extras.clip_value_targets is not None:
            returns = scale.clip(returns, self._extras.clip_value_targets)
        deviation = scale.get()
        return TrainingBatch(dataclasses.replace(rollout, values=rollout.values / deviation), returns / deviation, used)

    def state_dict(self) -> dict[str, Any]:
        own = {"rollouts": self._rollouts, "acting_copy": self._copy and self._copy.state_dict()}
        return {"model": self.model.state_dict(), "recurrent_state": self.collector.state, **own}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["model"])
        self.collector.state, self._rollouts = state["recurrent_state"], state.get("rollouts", 0)
        if self._copy:
            self._copy.load_state_dict(state["acting_copy"])
