"""Stable Baselines' TD3: its arguments and attributes, translated for the core."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.acting.noise import check_noises
from baselines_repro.core.algorithms import ddpg
from baselines_repro.core.algorithms.ddpg.explorer import Explorer
from baselines_repro.core.algorithms.ddpg.model import DdpgGraph, Loss, Networks
from baselines_repro.core.nests import Nest
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.schedules import Schedule, value_at
from baselines_repro.core.training.loop import Hook
from baselines_repro.stable_api.common.deterministic_model import DeterministicModel
from baselines_repro.stable_api.common.own_models import takes_seed
from baselines_repro.stable_api.td3.policies import FeedForwardPolicy, TD3Policy

__all__ = ["TD3"]

_OF_THE_AGENT = (
    *("buffer_size", "batch_size", "learning_starts", "train_freq", "gradient_steps", "policy_delay"),
    *("random_exploration", "bootstrap_time_limits"),
)
_OF_THE_LOSS = ("gamma", "tau", "target_policy_noise", "target_noise_clip")


def _networks(policy: Any, scope: str) -> Networks:
    def actor(_: Nest) -> Tensor:
        with tf.variable_scope(scope):
            return policy.make_actor(policy.processed_obs)

    def critics(_: Nest, actions: Tensor) -> list[Tensor]:
        with tf.variable_scope(scope, reuse=tf.AUTO_REUSE):
            built.append(policy.make_critics(policy.processed_obs, actions, **({"reuse": True} if built else {})))
        return [tf.reshape(values, [-1, 1]) for values in built[-1]]

    built: list[Any] = []
    return Networks(policy.obs_ph, actor, critics, f"{scope}/pi", f"{scope}/values_fn")


class TD3(DeterministicModel):
    """Twin delayed DDPG, in a graph of its own.

    policy: a class from `stable_api.td3.policies` or its name; `policy_kwargs` are its arguments.
    env: an environment, its id, or a batch of one.
    learning_rate: a number, or a function of the share of the run that remains.
    learning_starts: steps with uniformly random actions, which later have the chance `random_exploration`.
    train_freq, gradient_steps: after every so many steps, so many of training.
    policy_delay: training steps for each in which the actor learns, and the targets move by `tau`.
    action_noise: from `stable_api.common.noise`, added to actions from -1 to 1. Without it, nothing else explores.
    target_policy_noise, target_noise_clip: the deviation and the limit of the noise on the target's action.
    verbose, tensorboard_log, n_cpu_tf_sess, device, bootstrap_time_limits, compile_updates: as for PPO2.
    """

    _algorithm, _policy_base, _stock_policies = "td3", TD3Policy, (FeedForwardPolicy,)
    _saved_settings = (
        *(*_OF_THE_AGENT, *_OF_THE_LOSS, "learning_rate", "action_noise"),
        *("verbose", "seed", "n_cpu_tf_sess", "num_timesteps"),
    )
    infos_names = ("qf1_loss", "qf2_loss")

    def __init__(
        self,
        policy: Any,
        env: Any,
        gamma: float = 0.99,
        learning_rate: Schedule = 3e-4,
        buffer_size: int = 50_000,
        learning_starts: int = 100,
        train_freq: int = 100,
        gradient_steps: int = 100,
        batch_size: int = 128,
        tau: float = 0.005,
        policy_delay: int = 2,
        action_noise: Any = None,
        target_policy_noise: float = 0.2,
        target_noise_clip: float = 0.5,
        random_exploration: float = 0.0,
        verbose: int = 0,
        tensorboard_log: str | None = None,
        _init_setup_model: bool = True,
        policy_kwargs: Mapping[str, Any] | None = None,
        full_tensorboard_log: bool = False,
        seed: int | None = None,
        n_cpu_tf_sess: int | None = None,
        *,
        bootstrap_time_limits: bool = False,
        compile_updates: bool | None = None,
        device: str = "auto",
    ) -> None:
        self.gamma, self.learning_rate, self.tau, self.policy_delay = gamma, learning_rate, tau, policy_delay
        self.buffer_size, self.batch_size, self.learning_starts = buffer_size, batch_size, learning_starts
        self.train_freq, self.gradient_steps = train_freq, gradient_steps
        self.target_policy_noise, self.target_noise_clip = target_policy_noise, target_noise_clip
        self.action_noise, self.random_exploration = action_noise, random_exploration
        self.tensorboard_log, self.full_tensorboard_log = tensorboard_log, full_tensorboard_log
        self.bootstrap_time_limits, self.compile_updates, self.device = bootstrap_time_limits, compile_updates, device
        self._config()
        super().__init__(
            policy, env, verbose, _init_setup_model, policy_kwargs=policy_kwargs, seed=seed, n_cpu_tf_sess=n_cpu_tf_sess
        )

    def _config(self) -> ddpg.Config:
        check.schedule("learning_rate", self.learning_rate)
        check_noises(self.action_noise)
        return ddpg.Config(
            critic_lr=lambda remaining: value_at(self.learning_rate, remaining),  # Callbacks adapt it.
            **{name: getattr(self, name) for name in (*_OF_THE_AGENT, "compile_updates")},
        )

    def _loss(self) -> Loss:
        return Loss(**{name: getattr(self, name) for name in _OF_THE_LOSS})

    def _build(self, loss: Loss) -> None:
        self.policy_tf, self.target_policy_tf = (
            self.policy(self.sess, self.observation_space, self.action_space, **self.policy_kwargs) for _ in range(2)
        )
        graph = self._graph = DdpgGraph(
            _networks(self.policy_tf, "model"), _networks(self.target_policy_tf, "target"), loss
        )
        self.params = [variable for variable in graph.sources if variable.trainable]
        self.processed_obs_ph, self.processed_next_obs_ph = (
            policy.processed_obs for policy in (self.policy_tf, self.target_policy_tf)
        )
        self.policy_out, self.policy_loss, self.target_ops = graph.policy, graph.actor_loss, graph.move_target

    def _explorer(self) -> Explorer:
        return Explorer(
            self.sess, self._graph, self._generator, self.action_noise, step=lambda obs: self.policy_tf.step(obs)
        )

    def _train_step(self, step: int, writer: Any, learning_rate: float, update_policy: bool) -> tuple[float, ...]:
        """One step on a batch from the buffer. Returns the statistics in `infos_names`."""
        stats = self._train_once(step, writer, learning_rate, learning_rate, critics_only=not update_policy)
        return tuple(stats[name] for name in self.infos_names)

    def _overrides(self, writer: Any) -> ddpg.Overrides:
        def train(step: int, learning_rate: float, _: float, with_actor: bool) -> dict[str, float]:
            stats = self._train_step(step, writer, learning_rate, with_actor)
            return dict(zip(self.infos_names, map(float, stats or ()), strict=False))

        return ddpg.Overrides(train=Override(train, lambda: is_replaced(self, "_train_step")))

    def _hooks(self, agent: ddpg.Agent, log_interval: int | None) -> list[Hook]:
        return self._log_by_episodes(agent, log_interval)

    @takes_seed
    def learn(
        self,
        total_timesteps: float,
        callback: Any = None,
        log_interval: int | None = 4,
        tb_log_name: str = "TD3",
        reset_num_timesteps: bool = True,
        replay_wrapper: Callable[[Any], Any] | None = None,
    ) -> Self:
        """Train for so many more steps, going on with the same replay buffer. `log_interval` is in episodes."""
        return self._learn(total_timesteps, callback, log_interval, tb_log_name, reset_num_timesteps, replay_wrapper)
