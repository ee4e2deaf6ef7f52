"""MOAC: options along the switches of a learnt hybrid model, each trained by PPO on the steps credited to it."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium.spaces import Box

from baselines_repro.core import settings as check
from baselines_repro.core.acting.dense import INPUT_LIMIT
from baselines_repro.core.acting.policy import for_env
from baselines_repro.core.acting.sampling import noise_generator
from baselines_repro.core.agents.actor_critic import PolicyGraph
from baselines_repro.core.agents.on_policy import check_keeps_final_observations
from baselines_repro.core.algorithms import ppo
from baselines_repro.core.envs.vector.base import VecEnv, VecStep
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import generalized_advantages
from baselines_repro.core.hybrid.fitting import Modeller
from baselines_repro.core.hybrid.policy import NO_OPTION, OptionPolicy
from baselines_repro.core.hybrid.rollouts import FORCE_KEY, Rollouts, no_forces
from baselines_repro.core.launch import launched_rank
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest
from baselines_repro.core.networks.distributions import DiagGaussianPd
from baselines_repro.core.networks.layers import constant_variable, fc
from baselines_repro.core.networks.network import Network
from baselines_repro.core.networks.trunks import dense_trunk
from baselines_repro.core.runtime.learner import minibatches, shuffled_epochs
from baselines_repro.core.runtime.running_sums import RunningMeanStd
from baselines_repro.core.runtime.session import building
from baselines_repro.core.runtime.weights import Weights, model_scope
from baselines_repro.core.settings import setting
from baselines_repro.core.spaces import as_gymnasium
from baselines_repro.core.training import loop

_SCOPE = "moac_model"
_SUMS = [f"{_SCOPE}/{name}:0" for name in ("runningsum", "runningsumsq", "count")]
_LOGSTD, VALUE_SCALE = f"{_SCOPE}/logstd:0", f"{_SCOPE}/value_scale:0"
# The last axis of each is one block for each option.
_HEADS = [_LOGSTD, *(f"{_SCOPE}/{network}/{part}:0" for network in ("pi", "q") for part in "wb")]


@dataclass(frozen=True, kw_only=True)
class Config(ppo.Config):
    batch_size: int = setting(check.at_least(2), "Steps in a minibatch, and so the fewest that an option learns from.")
    epsilon: float = setting(check.share, "The first chance of choosing an option at random.")
    epsilon_decay: float = setting(check.share, "The factor by which that chance falls in each iteration.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch_size > self.nsteps:
            raise UsageError(
                f"An option learns only from batch_size={self.batch_size} steps or more, but an iteration has "
                f"{self.nsteps}. Lower that, or raise horizon or episodes_per_iteration."
            )


class OptionNetworks:
    """Both standardise their observations, as PPO1's do. `layout` is the part of `acting` that never changes."""

    def __init__(self, session: tf.Session, spaces: tuple[Box, Box], options: int, widths: Sequence[int]) -> None:
        (observation_space, action_space), self._options = spaces, options
        size = math.prod(action_space.shape)
        with building(session):
            with model_scope(_SCOPE) as variables:
                observations = tf.placeholder(tf.float32, [None, *observation_space.shape], "Ob")
                chosen = tf.placeholder(tf.float32, [None, options], "option")
                moments = RunningMeanStd(shape=observation_space.shape)
                tf.get_variable("value_scale", initializer=0.0, trainable=False)  # 0 until it has been measured
                inputs = tf.clip_by_value((observations - moments.mean) / moments.std, -INPUT_LIMIT, INPUT_LIMIT)
                means = fc(dense_trunk(inputs, "pi_fc", widths, tf.tanh), "pi", options * size, init_scale=0.01)
                values = fc(dense_trunk(inputs, "q_fc", widths, tf.tanh), "q", options, init_scale=0.01)
                logstd = constant_variable("logstd", [options * size])
            mean = tf.reduce_sum(tf.reshape(means, [-1, options, size]) * chosen[:, :, None], axis=1)
            gaussian = DiagGaussianPd(tf.concat([mean, chosen @ tf.reshape(logstd, [options, size])], axis=1))
            network = Network((observations, chosen), gaussian, tf.reduce_sum(values * chosen, axis=1))
            graph = PolicyGraph(session, network, action_space, variables)
            model = ppo.Model(graph, Ranks(), ent_coef=0.0, vf_coef=1.0, clip_values=False)
            self.learner = model.learner
            self.weights = Weights(session, variables)
            self.everything = Weights(session, variables | model.variables)
            self.everything.initialize()
        layers = {name: _layers(network, len(widths)) for name, network in (("means", "pi"), ("values", "q"))}
        self.layout = {"kind": "options", "logstd": _LOGSTD, **layers}

    def count(self, observations: np.ndarray) -> None:
        """Add them to the statistics, on this rank alone."""
        now, more = self.weights.get(), (observations.sum(0), np.square(observations).sum(0), len(observations))
        self.weights.set_all(now | {name: now[name] + own for name, own in zip(_SUMS, more, strict=True)})

    def copy_heads(self, sources: np.ndarray) -> None:
        """Give each option the policy and value of option `sources[option]`."""
        now = self.weights.get()
        for name in _HEADS:
            now[name] = now[name].reshape(-1, self._options, now[name].shape[-1] // self._options)[:, sources]
            now[name] = now[name].reshape(self.weights.variables[name].shape)
        self.weights.set_all(now)


def _layers(network: str, hidden: int) -> list[dict[str, Any]]:
    kinds = {f"{network}_fc{index}": "Tanh" for index in range(hidden)} | {network: None}
    dense = (
        {"weight": f"{_SCOPE}/{own}/w:0", "bias": f"{_SCOPE}/{own}/b:0", "activation": kinds[own]} for own in kinds
    )
    return [{"sums": _SUMS}, *dense]


def values_on_arrival(values: np.ndarray, interest: np.ndarray, termination: np.ndarray) -> np.ndarray:
    """U(s, o) = (1 - beta) Q(s, o) + beta V(s), where V is the mean over the options of interest. [B, O] each."""
    return (1 - termination) * values + termination * values.mean(axis=1, where=interest, keepdims=True)


class Agent(loop.Agent):
    def __init__(
        self, config: Config, env: VecEnv, networks: OptionNetworks, modeller: Modeller, iterations: int
    ) -> None:
        if config.bootstrap_time_limits:
            check_keeps_final_observations(env)
        self.config, self.env, self.networks, self.modeller = config, env, networks, modeller
        self.ranks, self.steps_per_update = Ranks(), config.nsteps
        self.spaces: tuple[Any, Any] = as_gymnasium(env.observation_space), as_gymnasium(env.action_space)
        in_run = iterations * config.noptepochs * (config.nsteps // config.batch_size)
        self._train_epochs, self.method = networks.learner.plan(config.batch_size, in_run, config.compile_updates)
        self.epsilon, self._option, self._generator = config.epsilon, NO_OPTION, noise_generator(launched_rank())

    def acting(self) -> dict[str, Any]:
        return self.networks.layout | {"epsilon": self.epsilon, "model": self.modeller.model.describe()}

    def snapshot(self) -> OptionPolicy:
        return OptionPolicy(self.acting(), self.networks.weights.get(), *self.spaces, self._generator)

    def begin(self, steps: int, num_envs: int) -> None:
        self._policy = policy = self.snapshot()
        self._noise = self._generator.standard_normal((steps, 1, policy.logstd.shape[1])) * np.exp(policy.logstd)
        self._steps: list[tuple[Any, ...]] = []
        self._cut_short: dict[int, Nest] = {}  # a step -> the observation at which a time limit stopped it
        self.successes: list[bool] = []  # of the episodes that ended and said

    def act(self, observations: Any, starts: np.ndarray) -> np.ndarray:
        policy, noise = self._policy, self._noise[len(self._steps)]
        self._option = policy.next_option(observations[0], NO_OPTION if starts[0] else self._option, self.epsilon)
        action = (policy.means(observations).reshape(noise.shape) + noise)[self._option].astype(np.float32)
        self._begun = observations[0].copy(), starts[0], action
        return for_env(action.reshape(1, *self.spaces[1].shape), self.spaces[1])

    def observe(self, step: VecStep) -> None:
        _, (reward,), (done,), (info,) = step
        force = copy.copy(info.get(FORCE_KEY))  # It may be the simulator's own array.
        if force is None and self.modeller.modes is None:
            raise no_forces()
        if self.config.bootstrap_time_limits and self.env.truncated[0]:
            self._cut_short[len(self._steps)] = self.env.final_observations[0]
        self._steps.append((*self._begun, reward, done, force))
        if done and info.get("is_success") is not None:
            self.successes.append(bool(np.all(info["is_success"])))

    def update(self, observations: Any, starts: np.ndarray, remaining: float) -> dict[str, float]:
        seen, firsts, actions, rewards, dones, forces = zip(*self._steps, strict=True)
        self.rollouts = Rollouts.of_steps(seen, firsts, forces)
        options = self.modeller.fit(self.rollouts)
        self.networks.count(self.rollouts.observations)
        batch = self._batch(options, *map(np.array, ([*seen, observations[0]], actions, rewards, dones)))
        stats = self._learn(batch, options, self.config.at(remaining))
        self._fill_idle_options(options)
        self.epsilon *= self.config.epsilon_decay
        return stats

    def _batch(
        self, options: np.ndarray, states: np.ndarray, actions: np.ndarray, rewards: np.ndarray, dones: np.ndarray
    ) -> dict[str, np.ndarray]:
        """As if the credited option had acted, so that each ratio starts at 1. There is one more state than steps."""
        config, policy, steps = self.config, self.snapshot(), np.arange(len(options))
        with_finals = np.vstack([states, *map(np.asarray, self._cut_short.values())])
        interest, termination = policy.model.interest_and_termination(with_finals)
        arriving = values_on_arrival(policy.values(with_finals)[:, : interest.shape[1]], interest, termination).T
        arriving, at_limits = np.hsplit(arriving, [len(states)])
        rewards, dones = (np.tile(own, (len(arriving), 1)) for own in (self._scaled(rewards, dones), dones))
        rewards[:, list(self._cut_short)] += config.gamma * at_limits
        advantages = generalized_advantages(rewards, arriving, dones, config.gamma, config.lam)[options, steps]
        neglogp = policy.sampler.neglogp(*policy.gaussians(states[:-1], options), actions)
        inputs, values = (states[:-1], np.eye(len(policy.logstd))[options]), arriving[options, steps]
        starts, actions = self.rollouts.episode_starts, actions.reshape(-1, *self.spaces[1].shape)
        return ppo.named_arrays(inputs, values + advantages, starts, actions, values, neglogp)

    def _scaled(self, rewards: np.ndarray, dones: np.ndarray) -> np.ndarray:
        """In units of the first returns. At Adam's pace, Q would take most of a run to reach hundreds."""
        weights = self.networks.weights.get()
        if not weights[VALUE_SCALE]:
            no_values = np.zeros((1, len(dones) + 1))
            returns = generalized_advantages(rewards[None], no_values, dones[None], self.config.gamma, 1.0)
            weights[VALUE_SCALE] = np.array(np.sqrt(np.mean(np.square(returns, dtype=float))), np.float32)
            self.networks.weights.set_all(weights)
        return rewards / float(weights[VALUE_SCALE] or 1)

    def _learn(self, batch: dict[str, np.ndarray], options: np.ndarray, settings: dict[str, float]) -> dict[str, float]:
        """Each call takes as many minibatches as there are epochs, so that one compiled shape suits every option."""
        size, epochs, stats = self.config.batch_size, self.config.noptepochs, []
        in_turn = np.arange(epochs * size).reshape(epochs, size)
        for option in np.flatnonzero(np.bincount(options) >= size):
            own = np.flatnonzero(options == option)
            order = own[np.concatenate(shuffled_epochs(len(own), epochs, size))].reshape(-1, in_turn.size)
            stats += [
                self._train_epochs(part, in_turn.size, in_turn, settings)
                for part in minibatches(batch, len(options), order)
            ]
        return dict(zip(ppo.STAT_NAMES, np.concatenate(stats).mean(axis=0).tolist(), strict=True)) if stats else {}

    def _fill_idle_options(self, options: np.ndarray) -> None:
        """One that was not trained copies its mode's busiest. Or it would be chosen for its stale value for ever."""
        room, origins = self.modeller.settings.max_options, self.modeller.model.options[:, 0]
        counts = np.bincount(options, minlength=room)
        counts[counts < self.config.batch_size] = 0
        if counts.any():
            # The unused follow the busiest of all.
            origins = np.pad(origins, (0, room - len(origins)), constant_values=-1)
            rivals = counts * (origins[:, None] == origins)
            sources = np.where(rivals.any(axis=1), rivals.argmax(axis=1), counts.argmax())
            self.networks.copy_heads(np.where(counts, np.arange(room), sources))

    def abandon_episodes(self) -> None:
        self._option = NO_OPTION

    def state_dict(self) -> dict[str, Any]:
        return {
            "variables": self.networks.everything.get(),
            "modeller": self.modeller.state_dict(),
            "noise": self._generator.bit_generator.state,
            "progress": (self.epsilon, self._option),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.networks.everything.set(state["variables"], required=self.networks.everything.variables)
        self.modeller.load_state_dict(state["modeller"])
        self._generator.bit_generator.state = state["noise"]
        self.epsilon, self._option = state["progress"]
