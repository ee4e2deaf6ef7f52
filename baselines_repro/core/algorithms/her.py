"""DDPG with hindsight, as Plappert et al. (2018) ran it. One update is a cycle: play, then train on many batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.algorithms.her_graph import GoalLearner
from baselines_repro.core.envs.goals import KEYS
from baselines_repro.core.envs.outputs import kept_info
from baselines_repro.core.envs.vector.base import VecStep
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.hindsight import HindsightBuffer, Step
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.training import loop


@dataclass(frozen=True, kw_only=True)
class Config:
    horizon: int  # the task's time limit, which is also each environment's steps in a cycle
    n_batches: int  # training steps in a cycle
    batch_size: int
    demo_batch_size: int  # of those rows, how many are demonstrations
    pi_lr: float
    Q_lr: float
    random_eps: float  # the chance of a uniformly random action
    noise_eps: float  # the deviation of the noise on the others, from -1 to 1

    def __post_init__(self) -> None:
        for name, least in (("horizon", 1), ("batch_size", 1), ("n_batches", 0), ("demo_batch_size", 0)):
            object.__setattr__(self, name, check.count(name, getattr(self, name), least))
        for name in ("pi_lr", "Q_lr", "noise_eps"):
            check.number(name, getattr(self, name), 0)
        check.number("random_eps", self.random_eps, 0, 1)
        if self.demo_batch_size >= self.batch_size:
            raise UsageError(f"demo_batch_size={self.demo_batch_size} is part of batch_size, so it must be smaller.")


def _row(observations: Nest, index: Any = ...) -> dict[str, np.ndarray]:
    """A copy. Whole numbers stay so, for `compute_reward`."""
    parts = {key: np.asarray(observations[key])[index] for key in KEYS}
    return {key: np.array(part, np.float32 if part.dtype == float else None) for key, part in parts.items()}


def was_success(info: Any) -> float:
    """Of an episode, by its last info. NaN if the task does not say."""
    return float(np.all(info["is_success"])) if "is_success" in info else np.nan


class Agent(loop.Agent):
    """Its own actions are stored from -1 to 1. Their noise comes from NumPy's global generator, as in the original."""

    def __init__(
        self, config: Config, env: Any, learner: GoalLearner, replay: HindsightBuffer, demos: HindsightBuffer
    ) -> None:
        self.config, self.learner, self.ranks = config, learner, learner.graph.ranks
        self.steps_per_update, self.replay, self._demos, self._env = config.horizon, replay, demos, env
        self._under_way: list[list[Step]] = [[] for _ in range(env.num_envs)]
        self._uncounted = 0  # steps that have been stored since the statistics last moved
        self.episodes = 0
        self.successes: list[float] = []  # Whoever logs them clears this.

    def add_demonstrations(self, episodes: Sequence[Sequence[Step]]) -> None:
        """Their actions are in the task's units. Every rank must call this."""
        for steps in episodes:
            self._demos.add_episode([self._stored(step) for step in steps])
            self.learner.count(self._demos.sample(len(steps), latest=len(steps))[0])

    def _stored(self, step: Step) -> Step:
        action = np.ravel(step.action).astype(np.float32)
        return step._replace(before=_row(step.before), action=action, after=_row(step.after))

    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        config, self._before = self.config, _row(observations)
        actions = self.learner.actions(self._before)
        actions = np.clip(actions + config.noise_eps * np.random.randn(*actions.shape), -1, 1)
        explores = np.random.random((len(actions), 1)) < config.random_eps
        self._actions = np.where(explores, np.random.uniform(-1, 1, actions.shape), actions).astype(np.float32)
        return self.learner.for_task(self._actions)

    def observe(self, step: VecStep) -> None:
        observations, rewards, dones, infos = step
        for index, steps in enumerate(self._under_way):
            after = _row(self._env.final_observations[index]) if dones[index] else _row(observations, index)
            info = kept_info(infos[index])
            # As in the original, no step is done: every target counts the value of what comes after.
            steps.append(Step(_row(self._before, index), self._actions[index], float(rewards[index]), after, 0.0, info))
            if dones[index]:
                self.episodes += 1
                self.successes.append(was_success(info))
            if dones[index] or len(steps) == self.config.horizon:
                self._store(steps)

    def _store(self, steps: list[Step]) -> None:
        self.replay.add_episode(steps)
        self._uncounted += len(steps)
        steps.clear()

    def end_episodes(self) -> None:
        """Store those under way as they are, before the environments are reset."""
        for steps in self._under_way:
            self._store(steps)

    abandon_episodes = end_episodes

    def update(self, observations: Nest, starts: np.ndarray, remaining: float) -> dict[str, float]:
        config, learner = self.config, self.learner
        learner.count(self.replay.sample(self._uncounted, latest=self._uncounted)[0])
        self._uncounted = 0
        losses = [learner.train(self._batch(), config.pi_lr, config.Q_lr) for _ in range(config.n_batches)]
        learner.move_targets()
        return {name: fmean(own[name] for own in losses) for name in (losses[0] if losses else ())}

    def _batch(self) -> tuple:
        shown = self.config.demo_batch_size
        batch = self.replay.sample(self.config.batch_size - shown)
        if not shown:
            return batch
        before, actions, *rest = self._demos.sample(shown)
        return map_nest(lambda *both: np.concatenate(both), batch, (before, self.learner.from_task(actions), *rest))

    def state_dict(self) -> dict[str, Any]:
        return {
            "variables": self.learner.saved_variables(),
            "replay": self.replay.state_dict(),
            "under_way": [list(map(tuple, steps)) for steps in self._under_way],
            "counts": (self._uncounted, self.episodes),
            "successes": list(self.successes),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.learner.take_range(variables := dict(state["variables"]), "The checkpoint")
        self.learner.weights.set(variables, required=self.learner.weights.variables)
        self.replay.load_state_dict(state["replay"])
        self._under_way = [[Step(*step) for step in steps] for steps in state["under_way"]]
        (self._uncounted, self.episodes), self.successes = state["counts"], list(state["successes"])
