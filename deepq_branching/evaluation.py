"""Internal: scoring the greedy policy every so many episodes, on the environment that it trains in."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from baselines_repro import logger
from baselines_repro.core import settings as check
from baselines_repro.core.acting.choices import Bins
from baselines_repro.core.algorithms.dqn.agent import Agent
from baselines_repro.core.envs.vector.normalize import evaluating
from baselines_repro.core.envs.wrappers.monitor import pause_monitors
from baselines_repro.core.errors import UsageError
from baselines_repro.core.training.loop import EnvRunner, Loop
from baselines_repro.deepq.hooks import KeepBest

_MOST_STEPS = 100_000


@dataclass(frozen=True, kw_only=True)
class Config:
    eval_freq: int  # episodes between evaluations, the first of which is before any training
    n_eval_episodes: int
    eval_std: float  # of the noise on a Box's actions
    final_evaluation: bool  # whether there is one more at the end, so that the last weights can be the best
    restore_best: bool = True

    def __post_init__(self) -> None:
        for name in ("eval_freq", "n_eval_episodes"):
            object.__setattr__(self, name, check.count(name, getattr(self, name)))
        check.number("eval_std", self.eval_std, 0)
        check.switch("final_evaluation", self.final_evaluation)


class Evaluation(KeepBest):
    """`report` is given each score, and whether it is the best so far."""

    def __init__(self, agent: Agent, config: Config, report: Callable[[float, bool], object] | None = None) -> None:
        super().__init__(agent)
        self._config, self._report = config, report
        self._steps_when_scored = -1

    def on_start(self, loop: Loop) -> None:
        self._evaluate(loop.env_runner)

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        if self._agent.done and self._agent.episodes % self._config.eval_freq == 0:
            self._evaluate(loop.env_runner)

    def on_end(self, loop: Loop) -> None:
        if self._config.final_evaluation and self._agent.steps != self._steps_when_scored:
            self._evaluate(loop.env_runner, mid_episode=not self._agent.done)
        if self._config.restore_best:
            super().on_end(loop)

    def _evaluate(self, env_runner: EnvRunner, mid_episode: bool = False) -> None:
        agent, episodes = self._agent, self._config.n_eval_episodes
        with evaluating(env_runner.env), _unrecorded(env_runner.env):
            if mid_episode:  # It is played out, since a Monitor may refuse an early reset.
                self._play(env_runner)
            score = sum(self._play(env_runner) for _ in range(episodes)) / episodes
        self._steps_when_scored, is_best = agent.steps, self.offer(score)
        logger.info(f"After {agent.episodes} episodes and {agent.steps} steps, the evaluation averaged {score:.2f}.")
        if self._report:
            self._report(score, is_best)

    def _play(self, env_runner: EnvRunner) -> float:
        """One episode. It ends with the next one's first observation, from which training goes on."""
        actor, chooser = self._agent.actor, self._agent.actor.chooser
        total = 0.0
        for _ in range(_MOST_STEPS):
            actions = actor(env_runner.observations, stochastic=False)
            if isinstance(chooser, Bins):
                actions = chooser.blur(actor.generator, actions, self._config.eval_std)
            env_runner.observations, rewards, (done,), _ = env_runner.env.step(actions)
            total += float(rewards[0])
            if done:
                return total
        raise UsageError(
            f"An evaluation episode passed {_MOST_STEPS:,} steps. Wrap the task in a TimeLimit, or pass eval_freq=None."
        )


@contextlib.contextmanager
def _unrecorded(venv: Any) -> Iterator[None]:
    """These episodes are not training, so they stay out of its monitor files."""
    with contextlib.ExitStack() as undo:
        if hasattr(venv, "map_envs"):
            venv.map_envs(functools.partial(pause_monitors, paused=True))
            undo.callback(venv.map_envs, functools.partial(pause_monitors, paused=False))
        yield
