"""Actor-critic with experience replay (Wang et al. 2017): the settings and the agent. `acer_graph` has the losses."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro import logger
from baselines_repro.core import settings as check
from baselines_repro.core.agents import single_step
from baselines_repro.core.agents.on_policy import RolloutAgent
from baselines_repro.core.algorithms.acer_graph import Update
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.episode_stats import EpisodeStats
from baselines_repro.core.experience.rollout import Collector, StepCollector
from baselines_repro.core.experience.rollout_replay import RolloutBuffer, Stretches
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.networks.layers import Tensor
from baselines_repro.core.networks.network import Network
from baselines_repro.core.runtime.acting import GraphForward
from baselines_repro.core.training.loop import Hook, Loop


@dataclass(frozen=True, kw_only=True)
class Config(single_step.Config):
    q_coef: float
    c: float  # where importance weights are truncated
    trust_region: bool
    delta: float  # how far a step may take the policy from its average
    average_decay: float  # the share of that average that an update keeps
    buffer_size: int = 50_000  # steps of each environment
    replay_start: int = 10_000  # steps of each environment before any is replayed
    replay_ratio: float = 4  # replayed rollouts for each new one, on average
    true_states: bool = True  # whether a recurrent policy trains from the state that a rollout began in, or from zero

    fed = (*single_step.Config.fed, "gamma", "q_coef", "c", "delta", "average_decay")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("q_coef", "c", "delta", "replay_ratio"):
            check.number(name, getattr(self, name), 0)
        for name in ("buffer_size", "replay_start"):
            object.__setattr__(self, name, check.count(name, getattr(self, name), least=0))
        for name in ("trust_region", "true_states"):
            check.switch(name, getattr(self, name))
        check.number("alpha", self.average_decay, 0, 1)
        if self.replay_ratio and self.buffer_size < self.nsteps:
            raise UsageError(f"buffer_size={self.buffer_size} holds no rollout of {self.nsteps} steps. Raise it.")

    def updates(self, num_envs: int) -> int:
        """Unlike A2C's, the budget is rounded up."""
        return math.ceil(self.total_timesteps / (num_envs * self.nsteps))


def collector_for(session: Any, network: Network, q: Tensor, step: Callable[..., Any]) -> Collector:
    """Acts through `step`. A state's value is the policy's mean of `q`, since no other is trained."""
    with session.graph.as_default():
        values = tf.reduce_sum(tf.nn.softmax(network.distribution.flatparam()) * q, axis=1)
    forward = GraphForward.live(session, network.inputs, {"head": values}, network.initial_state)

    def act(*inputs: Any) -> tuple:
        actions, _, state, neglogp = step(*inputs)
        return actions, 0.0, state, neglogp

    return StepCollector(act, lambda *inputs: forward(*inputs).head, network.initial_state)


@dataclass
class Agent(RolloutAgent):
    env: Any
    collector: Collector
    learner: Update
    model: Any  # with `state_dict` and `load_state_dict`
    train: Callable[..., dict[str, float]]  # the learner's, or a user's in its place
    ranks: Ranks = field(default_factory=Ranks)

    def __post_init__(self) -> None:
        self.config = config = self.learner.config
        super().__post_init__()
        self.steps = 0  # before the latest rollout
        self.episodes = EpisodeStats(config.nsteps, self.env.num_envs)
        self._buffer = RolloutBuffer(max(config.buffer_size, config.nsteps), self.env.num_envs, config.nsteps)

    def update(self, observations: Nest, starts: np.ndarray, remaining: float) -> dict[str, float]:
        config, rollout = self.config, self._finish(observations, starts)
        self.episodes.feed(self.collector.earned, rollout.dones)
        stats = self._learn_from(rollout)
        if config.replay_ratio:
            self._buffer.add_rollout(rollout if config.true_states else rollout._replace(state=None))
            if self.steps // rollout.rewards.size + 1 >= config.replay_start // config.nsteps:
                for _ in range(np.random.poisson(config.replay_ratio)):
                    self._learn_from(self._buffer.sample_rollout())
        self.steps += rollout.rewards.size
        self.model.count_observations(map_nest(lambda table: table[:, :-1], rollout.observations), self.ranks)
        return stats

    def _finish(self, observations: Nest, starts: np.ndarray) -> Stretches:
        rows, shape = self.collector.finish(observations, starts), (len(starts), self.config.nsteps)

        def with_last(earlier: np.ndarray, last: Any) -> np.ndarray:
            table = earlier.reshape(*shape, *earlier.shape[1:])
            return np.concatenate([table, np.asarray(last, table.dtype)[:, None]], axis=1)

        seen, all_starts = map_nest(with_last, rows.observations, observations), with_last(rows.episode_starts, starts)
        flat = map_nest(lambda part: part.reshape(-1, *part.shape[2:]), seen)
        probabilities = self.learner.probabilities_of(flat, rows.initial_state, all_starts.ravel()).reshape(*shape, -1)
        actions, rewards = rows.actions.reshape(shape), rows.rewards.reshape(shape)
        return Stretches(seen, actions, rewards, all_starts[:, 1:], probabilities, rows.initial_state, all_starts)

    def _learn_from(self, rollout: Stretches) -> dict[str, float]:
        if self.collector.state is not None and not self.config.true_states:
            rollout = rollout._replace(state=np.zeros_like(self.collector.state))
        return self.train(*rollout.flattened(), self.steps)

    def abandon_episodes(self) -> None:
        self.episodes.abandon()

    def state_dict(self) -> dict[str, Any]:
        parts = {"model": self.model, "replay": self._buffer, "episodes": self.episodes}
        states = {name: part.state_dict() for name, part in parts.items()}
        return states | {"recurrent_state": self.collector.state, "steps": self.steps}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in {"model": self.model, "replay": self._buffer, "episodes": self.episodes}.items():
            part.load_state_dict(state[name])
        self.collector.state, self.steps = state["recurrent_state"], state["steps"]


class Log(Hook):
    """The row that both originals write, after the first rollout and every `interval`-th from there."""

    def __init__(self, agent: Agent, interval: int) -> None:
        self._agent, self._interval = agent, interval

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        if (loop.updates - 1) % self._interval == 0:
            steps, episodes = (loop.updates - 1) * loop.batch_size, self._agent.episodes
            logger.logkvs({"total_timesteps": steps, "fps": int(steps / loop.elapsed), **stats})
            logger.logkvs(
                {"mean_episode_length": episodes.mean_length(), "mean_episode_reward": episodes.mean_reward()}
            )
            logger.dumpkvs()
