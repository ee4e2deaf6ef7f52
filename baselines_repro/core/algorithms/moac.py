"""MOAC: options along the switches of a learnt hybrid model, each trained by PPO on the steps credited to it."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.acting.policy import for_env
from baselines_repro.core.acting.sampling import noise_generator
from baselines_repro.core.agents.on_policy import check_keeps_final_observations
from baselines_repro.core.algorithms import ppo
from baselines_repro.core.algorithms.moac_graph import VALUE_SCALE, OptionNetworks
from baselines_repro.core.envs.vector.base import VecStep
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.returns import generalized_advantages
from baselines_repro.core.hybrid.fitting import Modeller
from baselines_repro.core.hybrid.policy import NO_OPTION, OptionPolicy
from baselines_repro.core.hybrid.rollouts import FORCE_KEY, Rollouts, no_forces
from baselines_repro.core.launch import launched_rank
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.runtime.learner import minibatches
from baselines_repro.core.spaces import as_gymnasium
from baselines_repro.core.training.loop import EnvRunner


@dataclass(frozen=True, kw_only=True)
class Config(ppo.Config):
    batch_size: int  # of a minibatch, and so the fewest steps that an option learns from
    epsilon: float  # the first chance of choosing an option at random
    epsilon_decay: float  # its factor for each iteration

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "batch_size", check.count("batch_size", self.batch_size, least=2))
        for name in ("epsilon", "epsilon_decay"):
            check.number(name, getattr(self, name), 0, 1)
        if self.batch_size > self.nsteps:
            raise UsageError(
                f"An option learns only from batch_size={self.batch_size} steps or more, but an iteration has "
                f"{self.nsteps}. Lower that, or raise horizon or episodes_per_iteration."
            )


def values_on_arrival(values: np.ndarray, interest: np.ndarray, termination: np.ndarray) -> np.ndarray:
    """U(s, o) = (1 - beta) Q(s, o) + beta V(s), where V is the mean over the options of interest. [B, O] each."""
    return (1 - termination) * values + termination * values.mean(axis=1, where=interest, keepdims=True)


class Agent:
    def __init__(self, config: Config, env: Any, networks: OptionNetworks, modeller: Modeller, iterations: int) -> None:
        if config.bootstrap_time_limits:
            check_keeps_final_observations(env)
        self.config, self.env, self.networks, self.modeller = config, env, networks, modeller
        self.ranks, self.steps_per_update = Ranks(), config.nsteps
        self.spaces = as_gymnasium(env.observation_space), as_gymnasium(env.action_space)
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
        self._cut_short: dict[int, np.ndarray] = {}  # a step -> the observation at which a time limit stopped it
        self.successes: list[bool] = []  # of the episodes that ended and said

    def collect_fast(self, env_runner: EnvRunner, steps: int) -> int:
        return 0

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
        stats = self._learn(batch, options, self.config.settings_at(remaining))
        self._fill_idle_options(options)
        self.epsilon *= self.config.epsilon_decay
        return stats

    def _batch(
        self, options: np.ndarray, states: np.ndarray, actions: np.ndarray, rewards: np.ndarray, dones: np.ndarray
    ) -> dict[str, np.ndarray]:
        """As if the credited option had acted, so that each ratio starts at 1. There is one more state than steps."""
        config, policy, steps = self.config, self.snapshot(), np.arange(len(options))
        with_finals = np.vstack([states, *self._cut_short.values()])
        interest, termination = policy.model.interest_and_termination(with_finals)
        arriving = values_on_arrival(policy.values(with_finals)[:, : interest.shape[1]], interest, termination).T
        arriving, at_limits = np.hsplit(arriving, [len(states)])
        rewards, dones = (np.tile(own, (len(arriving), 1)) for own in (self._scaled(rewards, dones), dones))
        rewards[:, list(self._cut_short)] += config.gamma * at_limits
        advantages = generalized_advantages(rewards, arriving, dones, config.gamma, config.lam)[options, steps]
        neglogp = policy.sampler.neglogp(*policy.gaussians(states[:-1], options), actions)
        inputs, values = (states[:-1], np.eye(len(policy.logstd))[options]), arriving[options, steps]
        starts, actions = self.rollouts.episode_starts, actions.reshape(-1, *self.spaces[1].shape)
        return ppo.named_arrays(inputs, values + advantages, starts, actions, values, neglogp, None)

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
            order = own[np.concatenate(ppo.shuffled_epochs(len(own), epochs, size))].reshape(-1, in_turn.size)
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
