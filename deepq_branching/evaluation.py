"""Internal: scoring the greedy policy every so many episodes, on the environment that it trains in."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from baselines_repro import logger
from baselines_repro.core import settings as check
from baselines_repro.core.acting.choices import Bins
from baselines_repro.core.algorithms.dqn.agent import Agent
from baselines_repro.core.envs.vector.normalize import evaluating
from baselines_repro.core.envs.wrappers.monitor import monitors_paused
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest
from baselines_repro.core.settings import BaseConfig, setting
from baselines_repro.core.training import playing
from baselines_repro.core.training.loop import EnvRunner, Loop
from baselines_repro.deepq.hooks import KeepBest

_MOST_STEPS = 100_000


@dataclass(frozen=True, kw_only=True)
class Config(BaseConfig):
    eval_freq: int | None = setting(
        check.period,
        "Episodes between evaluations, which begin before training. None keeps the last weights, unscored.",
    )
    n_eval_episodes: int = setting(check.count, "Episodes in each evaluation.")
    eval_std: float = setting(check.nonnegative, "The deviation of the noise on a Box's actions in an evaluation.")
    final_evaluation: bool = setting(
        check.switch, "Evaluate once more at the end, so the last weights can be the best."
    )
    restore_best: bool = True


class Evaluation(KeepBest):
    """`report` is given each score, and whether it is the best so far."""

    def __init__(self, agent: Agent, config: Config, report: Callable[[float, bool], object] | None = None) -> None:
        super().__init__(agent)
        self._config, self._report = config, report
        self._steps_when_scored = -1

    def on_start(self, loop: Loop) -> None:
        self._evaluate(loop.env_runner)

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        interval = self._config.eval_freq
        if interval and self._agent.done and self._agent.episodes % interval == 0:
            self._evaluate(loop.env_runner)

    def on_end(self, loop: Loop) -> None:
        if self._config.final_evaluation and self._agent.steps != self._steps_when_scored:
            self._evaluate(loop.env_runner, mid_episode=not self._agent.done)
        if self._config.restore_best:
            super().on_end(loop)

    def _evaluate(self, env_runner: EnvRunner, mid_episode: bool = False) -> None:
        agent, episodes = self._agent, self._config.n_eval_episodes
        with evaluating(env_runner.env), monitors_paused(env_runner.env):
            if mid_episode:  # It is played out, since a Monitor may refuse an early reset.
                self._play(env_runner)
            score = sum(self._play(env_runner) for _ in range(episodes)) / episodes
        self._steps_when_scored, is_best = agent.steps, self.offer(score)
        logger.info(f"After {agent.episodes} episodes and {agent.steps} steps, the evaluation averaged {score:.2f}.")
        if self._report:
            self._report(score, is_best)

    def _predict(self, observations: Nest, *_: object) -> tuple[np.ndarray, None]:
        actor = self._agent.actor
        actions = actor(observations, stochastic=False)
        if isinstance(actor.chooser, Bins):
            actions = actor.chooser.blur(actor.generator, actions, self._config.eval_std)
        return actions, None

    def _play(self, env_runner: EnvRunner) -> float:
        """One episode. It ends with the next one's first observation, from which training goes on."""
        total, steps = 0.0, playing.steps(self._predict, env_runner.env.step, env_runner.observations)
        for *_, step in itertools.islice(steps, _MOST_STEPS):
            env_runner.observations, rewards, (done,), _ = step
            total += float(rewards[0])
            if done:
                return total
        raise UsageError(
            f"An evaluation episode passed {_MOST_STEPS:,} steps. Wrap the task in a TimeLimit, or pass eval_freq=None."
        )
