"""Stable Baselines' SAC: its arguments and attributes, translated for the core."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core import originals
from baselines_repro.core.acting.choices import Squashed
from baselines_repro.core.acting.noise import ActionNoise, check_noises
from baselines_repro.core.algorithms import sac
from baselines_repro.core.nests import Nest, leaves, named_leaves
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.saved.graphs import describe_graph
from baselines_repro.core.schedules import Schedule, value_at
from baselines_repro.core.settings import described_by
from baselines_repro.stable_api.common.base_model import GivenEnv, GivenPolicy
from baselines_repro.stable_api.common.callbacks import Callback
from baselines_repro.stable_api.common.continuous_model import ContinuousModel
from baselines_repro.stable_api.common.off_policy_model import ModelMemory
from baselines_repro.stable_api.common.own_models import takes_seed
from baselines_repro.stable_api.common.tensorboard import Writer
from baselines_repro.stable_api.sac.policies import FeedForwardPolicy, SACPolicy

__all__ = ["SAC"]


@described_by(sac.Config)
class SAC(ContinuousModel):
    """Soft actor-critic with a value network, in a graph of its own.

    policy: a class from `stable_api.sac.policies` or its name; `policy_kwargs` are its arguments.
    env: an environment, its id, or a batch of one.
    action_noise: from `stable_api.common.noise`, added to actions from -1 to 1.
    verbose, tensorboard_log, n_cpu_tf_sess, device: as for PPO2.
    """

    _algorithm, _policy_base, _stock_policies = "sac", SACPolicy, (FeedForwardPolicy,)
    _takes_own_graph = True
    _no_probability = "policy_tf.proba_step gives the mean and deviation before tanh."
    _saved_settings = (
        *(field.name for field in dataclasses.fields(sac.Config) if field.name != "compile_updates"),
        *("action_noise", "verbose", "seed", "n_cpu_tf_sess", "num_timesteps"),
    )

    @originals.switches
    def __init__(
        self,
        policy: GivenPolicy,
        env: GivenEnv,
        gamma: float = 0.99,
        learning_rate: Schedule = 3e-4,
        buffer_size: int = 50_000,
        learning_starts: int = 100,
        train_freq: int = 1,
        batch_size: int = 64,
        tau: float = 0.005,
        ent_coef: float | str = "auto",
        target_update_interval: int = 1,
        gradient_steps: int = 1,
        target_entropy: float | str = "auto",
        action_noise: ActionNoise | None = None,
        random_exploration: float = 0.0,
        verbose: int = 0,
        tensorboard_log: str | None = None,
        _init_setup_model: bool = True,
        policy_kwargs: Mapping[str, Any] | None = None,
        full_tensorboard_log: bool = False,
        seed: int | None = None,
        n_cpu_tf_sess: int | None = None,
        *,
        rowwise_value_loss: bool = True,
        use_value_network: bool = True,
        bootstrap_time_limits: bool = False,
        compile_updates: bool | None = None,
        device: str = "auto",
    ) -> None:
        self.gamma, self.learning_rate, self.tau = gamma, learning_rate, tau
        self.buffer_size, self.batch_size, self.learning_starts = buffer_size, batch_size, learning_starts
        self.train_freq, self.gradient_steps = train_freq, gradient_steps
        self.target_update_interval, self.target_entropy = target_update_interval, target_entropy
        self.ent_coef: Any = ent_coef
        self.action_noise, self.random_exploration = action_noise, random_exploration
        self.tensorboard_log, self.full_tensorboard_log = tensorboard_log, full_tensorboard_log
        self.rowwise_value_loss, self.use_value_network = rowwise_value_loss, use_value_network
        self.bootstrap_time_limits, self.compile_updates, self.device = bootstrap_time_limits, compile_updates, device
        super().__init__(
            policy, env, verbose, _init_setup_model, policy_kwargs=policy_kwargs, seed=seed, n_cpu_tf_sess=n_cpu_tf_sess
        )

    def _config(self) -> sac.Config:
        """The learning rate is read at every update, because callbacks adapt it."""
        check_noises(self.action_noise)
        return sac.Config.of(self._settings(), learning_rate=lambda remaining: value_at(self.learning_rate, remaining))

    def _setting(self, name: str) -> Any:
        """As in the original, a coefficient that is learnt becomes its tensor when the model is built."""
        is_tensor = name == "ent_coef" and isinstance(self.ent_coef, tf.Tensor)
        return getattr(self, "_auto_ent_coef", "auto") if is_tensor else getattr(self, name)

    def _structure(self) -> tuple:
        config = self._config()
        return config.learns_ent_coef, config.use_value_network

    def _fed_settings(self) -> dict[str, Any]:
        return {name: self._setting(name) for name in sac.FED_SETTINGS}

    def _build(self) -> None:
        common = (self.sess, self.observation_space, self.action_space)
        self.policy_tf, self.target_policy = (self.policy(*common, **self.policy_kwargs) for _ in range(2))
        self.policy_tf.generator = self._generator
        model = self._model = sac.Model(self._config(), self.policy_tf, self.target_policy)

        # The attributes that users' own code reads, feeds and fetches.
        self.target_entropy = model.defaults["target_entropy"]
        self.observations_ph, self.processed_obs_ph = self.policy_tf.obs_ph, self.policy_tf.processed_obs
        self.next_observations_ph = self.target_policy.obs_ph
        self.processed_next_obs_ph = self.target_policy.processed_obs
        self.learning_rate_ph, self.target_update_op = model.scalars["learning_rate"], model.move_target
        self.deterministic_action, self.value_target = model.deterministic_action, model.next_values
        self.params, self.target_params, self.log_ent_coef = model.params, model.target_params, model.log_ent_coef
        stats, self.infos_names, self.entropy = list(model.stats.values()), list(model.stats), model.stats["entropy"]
        values = tf.minimum(model.q1, model.q2) if model.values is None else model.values
        self.step_ops = [*stats[:4], model.q1, model.q2, values, model.logp, stats[4], *model.train_ops, *stats[5:]]
        self._built_ops = list(self.step_ops)
        if model.log_ent_coef is not None:
            self._auto_ent_coef, self.ent_coef = self._setting("ent_coef"), model.ent_coef
        self._summarize(model.stats | {"learning_rate": self.learning_rate_ph})

    def _train_step(self, step: int, writer: Writer, learning_rate: float) -> tuple[float, ...]:
        """One step on a batch from the buffer, which leaves the target. Returns the statistics in `infos_names`."""
        before, actions, rewards, after, dones = batch = ModelMemory(self).sample(self.batch_size)
        feed = dict(
            self._model.feed(batch, self._fed_settings(), learning_rate, self._generator) if self._model else {}
        )
        placeholders = leaves((self.observations_ph, self.next_observations_ph))
        feed |= dict(zip(placeholders, leaves((before, after)), strict=True))
        feed |= {self.rewards_ph: np.reshape(rewards, (-1, 1)), self.terminals_ph: np.reshape(dones, (-1, 1))}
        feed |= {self.actions_ph: actions, self.learning_rate_ph: learning_rate}
        if writer is not None and self.summary is not None:
            writer.add_summary(self.sess.run(self.summary, feed), step)
        results = self.sess.run(self.step_ops, feed)
        return *results[:4], results[8], *(results[-2:] if getattr(self, "log_ent_coef", None) is not None else ())

    def _agent(self, writer: Writer) -> sac.Agent:
        def train(step: int, learning_rate: float, moves_target: bool) -> dict[str, float]:
            stats = self._train_step(step, writer, learning_rate)
            if moves_target:
                self.sess.run(self.target_update_op, self._model and {self._model.scalars["tau"]: self.tau})
            return {name: float(np.mean(value)) for name, value in zip(self.infos_names, stats or (), strict=False)}

        overrides = sac.Overrides(
            Override(
                lambda obs: self.policy_tf.step(obs, deterministic=False), lambda: is_replaced(self.policy_tf, "step")
            ),
            Override(train, lambda: self.step_ops != self._built_ops or is_replaced(self, "_train_step")),
            self._fed_settings,
        )
        parts = self._config(), self._model, self._venv, ModelMemory(self), overrides, self._everything
        return sac.Agent(*parts, self._generator, self.action_noise, self.num_timesteps)

    @takes_seed
    def learn(
        self,
        total_timesteps: float,
        callback: Callback = None,
        log_interval: int | None = 4,
        tb_log_name: str = "SAC",
        reset_num_timesteps: bool = True,
        replay_wrapper: Callable[[Any], Any] | None = None,
    ) -> Self:
        """Train for so many more steps, going on with the same replay buffer. `log_interval` is in episodes."""
        return self._learn(total_timesteps, callback, log_interval, tb_log_name, reset_num_timesteps, replay_wrapper)

    def _act(self, observations: Nest, deterministic: bool) -> np.ndarray:
        return self.policy_tf.step(observations, deterministic=deterministic)

    def _describe_policy(self) -> tuple[dict[str, Any], dict[str, Any] | None]:
        policy = self.policy_tf
        gaussian = getattr(policy, "is_gaussian", False)
        outputs = {"head": policy.act_mu, "logstd": policy.log_std} if gaussian else {"head": self.deterministic_action}
        acting = describe_graph(named_leaves(policy.obs_ph, "observations"), outputs, self._weights())
        stock = policy._stock_description() if isinstance(policy, FeedForwardPolicy) else None
        return acting | {"choice": Squashed(self.action_space, gaussian).describe()}, stock
