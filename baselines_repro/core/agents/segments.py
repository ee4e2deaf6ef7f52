"""The agent of TRPO and PPO1. Each rank collects a segment of one environment, and all improve one policy on them."""

import dataclasses
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Space
from tensorflow import Tensor

from baselines_repro.core import logger
from baselines_repro.core import settings as check
from baselines_repro.core.agents import on_policy
from baselines_repro.core.agents.actor_critic import PolicyGraph, diverge
from baselines_repro.core.agents.on_policy import RolloutAgent
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import Collector, Rollout, explained_variance, standardized
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, named_leaves
from baselines_repro.core.networks.distributions import make_pdtype, sampled_from
from baselines_repro.core.networks.network import Network
from baselines_repro.core.runtime.running_sums import RunningMeanStd
from baselines_repro.core.runtime.session import Call, building
from baselines_repro.core.settings import setting
from baselines_repro.core.training.budget import Budget, Progress, check_long_enough
from baselines_repro.core.training.hooks import CALLBACK_GLOBALS
from baselines_repro.core.training.loop import EnvRunner, Hook, Loop

_UPDATES_IF_UNKNOWN = 100


@dataclass(frozen=True, kw_only=True)
class Config(on_policy.Config):
    nsteps: int = setting(check.at_least(2), "Steps of each rank in a batch.")
    keeps_first_value: bool = False  # Whether a segment's first value is the one from before the last update.
    recent_episodes: int = 40  # How many the log averages.


class PolicyPair(PolicyGraph):
    """The policy that is improved, and the one from before the update. `statistics` are of its observations, if any.

    The originals kept the old policy as a second network. Here its outputs are fed instead, and `old_variables` are
    kept up only for users who read them.
    """

    def __init__(
        self,
        session: tf.Session,
        network: Network,
        action_space: Space,
        variables: dict[str, tf.Variable],
        old_variables: Sequence[tf.Variable],
        statistics: RunningMeanStd | None = None,
    ) -> None:
        super().__init__(session, network, action_space, variables)
        self.statistics = statistics
        current = network.distribution
        self.old_parameters: Tensor = tf.placeholder(tf.float32, [None, current.flatparam().shape[-1]])
        from_flat = make_pdtype(action_space).pdfromflat if sampled_from(current) else current.fromflat
        self.old_distribution = from_flat(self.old_parameters)
        copies = [old.assign(own).op for old, own in zip(old_variables, variables.values(), strict=False)]
        self._before_update = Call(session, list(network.inputs.values()), [current.flatparam()], copies)

    def begin_update(self, batch: Mapping[str, np.ndarray]) -> np.ndarray:
        """Count the observations, and return the distribution as it then is, which the update is measured from."""
        if self.statistics is not None:
            with building(self.session):
                self.statistics.update(batch["observations"])
        return self._before_update(*(batch[name] for name in self.network.inputs))[0]


class PolicyUpdate(Protocol):
    """TRPO's update, or PPO's."""

    config: Any
    policy_graph: PolicyPair
    variables: dict[str, tf.Variable]  # Its optimiser's.

    def plan(self, rows: int, updates: int) -> str:
        """Choose how to run so many updates, and say how."""

    def improve(self, batch: dict[str, np.ndarray], remaining: float) -> dict[str, float]: ...


class Stateful(Protocol):
    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


class Agent(RolloutAgent):
    config: Config
    updates_per_iteration = 1
    return_keys: tuple[str, ...] = ("EpRewMean",)

    def __init__(
        self,
        policy_update: PolicyUpdate,
        model: Stateful,
        env: VecEnv,
        collector: Collector,
        ranks: Ranks,
        budget: Budget,
    ) -> None:
        super().__init__(policy_update.config, env, collector, ranks)
        self.policy_update, self.model, self.budget = policy_update, model, budget
        if len(set(self.ranks.gather((self.config.nsteps, self.budget)))) > 1:
            raise UsageError("All ranks must have the same batch and the same budget, or some would wait.")
        diverge(self.ranks)
        self.progress = Progress(self.ranks, self.config.recent_episodes, len(self.return_keys))
        self.segment: dict[str, np.ndarray] = {}
        self.outcomes: dict[str, Any] = {}  # More of the latest rollout, for callbacks.
        self._next_value: float | None = None
        self._clock = time.perf_counter()

    def update(self, observations: Nest, starts: np.ndarray, remaining: float) -> dict[str, float]:
        rollout = self.collector.finish(observations, starts)
        stats = self.learn_from(rollout)
        self.record(rollout, [self.collector.scores])
        self.outcomes["rew"] = self.collector.earned
        self.progress.iterations += 1
        return stats

    def learn_from(self, rollout: Rollout) -> dict[str, float]:
        if self.config.keeps_first_value and self._next_value is not None:
            rollout = dataclasses.replace(rollout, values=np.append(np.float32(self._next_value), rollout.values[1:]))
        self._next_value, returns = float(rollout.last_values[0]), rollout.returns(self.config.gamma, self.config.lam)
        batch = named_leaves(rollout.observations, "observations") | {"actions": rollout.actions, "returns": returns}
        batch |= {"values": rollout.values, "advantages": standardized(returns - rollout.values)}
        self.segment = batch | {"old": self.policy_update.policy_graph.begin_update(batch)}
        stats = self.policy_update.improve(self.segment, self.budget.remaining(self.progress))
        if statistics := self.policy_update.policy_graph.network.statistics:
            statistics.update(rollout.observations, self.ranks)
        return stats | {"ev_tdlam_before": explained_variance(rollout.values, returns)}

    def record(self, rollout: Rollout, rewards: list[np.ndarray]) -> None:
        """`rewards` are the kinds that `return_keys` names."""
        started, self._clock = self._clock, time.perf_counter()
        episodes = self.progress.record(rollout.dones[0], rewards, self._clock - started)
        self.outcomes = {"rew": rewards[0], "new": rollout.episode_starts}
        self.outcomes |= {"ep_lens": [round(own[0]) for own in episodes], "ep_rets": [own[1] for own in episodes]}

    def abandon_episodes(self) -> None:
        self.progress.counter.abandon()
        self._next_value = None

    def state_dict(self) -> dict[str, Any]:
        return {"model": self.model.state_dict(), "ledger": self.progress.state_dict(), "next_value": self._next_value}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["model"])
        self.progress.load_state_dict(state["ledger"])
        self._next_value = state["next_value"]


class _Iterations(Hook):
    """Logs each iteration, and runs the loop for as long as the budget lasts, which its episodes decide."""

    def __init__(self, agent: Agent, renamed: Mapping[str, str]) -> None:
        self._agent, self._renamed, self._episodes_before = agent, renamed, 0

    def on_start(self, loop: Loop) -> None:
        self._loop = loop

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        agent, progress = self._agent, self._agent.progress
        is_whole = loop.updates % agent.updates_per_iteration == 0
        goes_on = not is_whole or agent.budget.remaining(progress) > 0
        loop.total_updates = max(loop.total_updates, loop.updates + 1) if goes_on else loop.updates
        if is_whole:
            logger.logkvs({self._renamed.get(name, name): value for name, value in stats.items()})
            for column, key in enumerate(("EpLenMean", *agent.return_keys)):
                logger.logkv(key, progress.recent_mean(column))
            logger.logkvs({"EpThisIter": progress.episodes - self._episodes_before, "EpisodesSoFar": progress.episodes})
            logger.logkvs({"TimestepsSoFar": agent.budget.steps_counted(progress), "TimeElapsed": loop.elapsed})
            logger.dumpkvs() if agent.ranks.rank == 0 else logger.getkvs().clear()
            self._episodes_before = progress.episodes

    def state_dict(self) -> dict[str, Any]:
        return {"episodes": self._episodes_before, "total_updates": self._loop.total_updates}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._episodes_before, self._loop.total_updates = state["episodes"], state["total_updates"]


def train(
    agent: Agent, env_runner: EnvRunner, hooks: Sequence[Hook] = (), renamed: Mapping[str, str] | None = None
) -> None:
    """Use up the agent's budget. `renamed` gives statistics other keys in the log."""
    budget, ranks, rows = agent.budget, agent.ranks.size, agent.config.nsteps
    check_long_enough(budget.max_timesteps, ranks * rows, "the steps in a batch x the ranks")
    by_steps = math.ceil(budget.max_timesteps / (ranks * rows))
    updates = by_steps or int(budget.max_iters * agent.updates_per_iteration) or _UPDATES_IF_UNKNOWN
    method = agent.policy_update.plan(rows, updates)
    limits = ", or ".join(f"{limit:.0f} {name[4:]}" for name, limit in vars(budget).items() if "max" in name and limit)
    logger.info(f"Training for {limits} in total, in batches of {ranks * rows} ({ranks} ranks x {rows} steps).")
    logger.info(f"Updates are {method}.")
    save = getattr(agent.model, "save", None)
    Loop(env_runner, agent, updates, [_Iterations(agent, renamed or {}), *hooks], save).run()


class CallEachIteration(Hook):
    """Calls `callback(locals, globals)` before each iteration and after the last, with the names that scripts read."""

    def __init__(self, callback: Callable[[dict, dict], object], agent: Agent, **arguments: object) -> None:
        self._callback, self._agent, self._locals = callback, agent, arguments
        self._globals = dict(CALLBACK_GLOBALS)

    def on_rollout_start(self, loop: Loop) -> None:
        if loop.updates % self._agent.updates_per_iteration == 0:
            self.on_end(loop)

    def on_end(self, loop: Loop) -> None:
        agent, progress, names = self._agent, self._agent.progress, self._locals
        names.update(iters_so_far=progress.iterations, episodes_so_far=progress.episodes)
        names.update(timesteps_so_far=agent.budget.steps_counted(progress))
        names.update(lenbuffer=[own[0] for own in progress.recent], rewbuffer=[own[1] for own in progress.recent])
        if agent.segment:
            old_names = {"ob": "observations", "ac": "actions", "vpred": "values", "tdlamret": "returns"}
            names["seg"] = {old: agent.segment.get(name) for old, name in old_names.items()} | agent.outcomes
        with building(agent.policy_update.policy_graph.session):
            self._callback(names, self._globals)
