"""Stable Baselines' ACER: its arguments and attributes, translated for the core."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import tensorflow.compat.v1 as tf

from baselines_repro import logger
from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.algorithms import acer
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import Collector
from baselines_repro.core.nests import Nest
from baselines_repro.core.networks.network import Network
from baselines_repro.core.schedules import Schedule
from baselines_repro.core.training.loop import Hook
from baselines_repro.stable_api.common.own_models import takes_seed
from baselines_repro.stable_api.common.rollout_model import RolloutRLModel
from baselines_repro.stable_api.common.tensorboard import WriteSummaries

__all__ = ["ACER"]

_AS_IN_THE_CORE = ("q_coef", "trust_region", "delta", "buffer_size", "replay_ratio", "replay_start", "true_states")


class ACER(RolloutRLModel):
    """Actor-critic with experience replay, for Discrete actions, in a graph of its own, in one process.

    correction_term: where importance weights are truncated.
    num_procs: the old name of `n_cpu_tf_sess`.
    The others are as for `acer.learn` and for the class A2C. Each `learn` begins with an empty buffer.
    """

    _algorithm, loss_names = "acer", ("loss", "loss_q", "entropy", "loss_policy", "loss_f", "loss_bc")
    _saved_settings = (
        *("gamma", "n_steps", "ent_coef", "max_grad_norm", "learning_rate", "lr_schedule", *_AS_IN_THE_CORE),
        *("rprop_alpha", "rprop_epsilon", "correction_term", "alpha", "bootstrap_time_limits"),
        *("verbose", "seed", "n_cpu_tf_sess", "n_envs", "num_timesteps"),
    )

    @originals.switches
    def __init__(
        self,
        policy: Any,
        env: Any,
        gamma: float = 0.99,
        n_steps: int = 20,
        num_procs: int | None = None,
        q_coef: float = 0.5,
        ent_coef: float = 0.01,
        max_grad_norm: float | None = 10,
        learning_rate: Schedule = 7e-4,
        lr_schedule: Any = "linear",
        rprop_alpha: float = 0.99,
        rprop_epsilon: float = 1e-5,
        buffer_size: int = 5000,
        replay_ratio: float = 4,
        replay_start: int = 1000,
        correction_term: float = 10.0,
        trust_region: bool = True,
        alpha: float = 0.99,
        delta: float = 1,
        verbose: int = 0,
        tensorboard_log: str | None = None,
        _init_setup_model: bool = True,
        policy_kwargs: Mapping[str, Any] | None = None,
        full_tensorboard_log: bool = False,
        seed: int | None = None,
        n_cpu_tf_sess: int | None = 1,
        *,
        device: str = "auto",
        true_states: bool = True,
        bootstrap_time_limits: bool = False,
        compile_updates: bool | None = None,
    ) -> None:
        self.gamma, self.n_steps, self.q_coef, self.ent_coef = gamma, n_steps, q_coef, ent_coef
        self.learning_rate, self.lr_schedule, self.max_grad_norm = learning_rate, lr_schedule, max_grad_norm
        self.rprop_alpha, self.rprop_epsilon, self.correction_term = rprop_alpha, rprop_epsilon, correction_term
        self.buffer_size, self.replay_ratio, self.replay_start = buffer_size, replay_ratio, replay_start
        self.trust_region, self.alpha, self.delta, self.true_states = trust_region, alpha, delta, true_states
        self.tensorboard_log, self.full_tensorboard_log = tensorboard_log, full_tensorboard_log
        self.device, self.bootstrap_time_limits, self.compile_updates = device, bootstrap_time_limits, compile_updates
        threads = num_procs or n_cpu_tf_sess
        super().__init__(policy, env, _init_setup_model, verbose, self._policy_base, True, policy_kwargs, seed, threads)
        if _init_setup_model and env is not None:
            self.setup_model()

    def _config(self, total_timesteps: float) -> acer.Config:
        renamed = {"rms_decay": "rprop_alpha", "rms_epsilon": "rprop_epsilon", "c": "correction_term"}
        own = self._named(*_AS_IN_THE_CORE, "compile_updates", **renamed, average_decay="alpha")
        return acer.Config(**self._single_step_settings(total_timesteps), **own)

    def _structure(self) -> tuple:
        return self.n_steps, self.trust_region, self.n_envs if self.policy.recurrent else None

    def setup_model(self) -> None:
        self._check_policy()
        config = self._config(total_timesteps=0)
        self.n_batch = self.n_envs * config.nsteps
        self._build(self.n_envs, config.nsteps + 1, lambda variables: self._setup_training(config, variables))
        self._update.start_averages()

    def _setup_training(self, config: acer.Config, variables: Mapping[str, Any]) -> Mapping[str, Any]:
        def rebuild(getter: Callable[..., Any]) -> Network:
            with tf.variable_scope(tf.get_variable_scope(), reuse=True, custom_getter=getter):
                return self._make_policy(self.n_envs, config.nsteps + 1, reuse=True)._network()

        if (q := getattr(self.train_model, "q_value", None)) is None:
            raise UsageError(
                "ACER's policy must set q_value, which is the third result of proba_distribution_from_latent."
            )
        with tf.name_scope("objective"):
            network = self.train_model._network()
            update = self._update = acer.Update(self.sess, network, q, self.action_space, variables, config, rebuild)
        self.action_ph, self.learning_rate_ph = update.actions, update.scalars["lr"]
        self.reward_ph, self.done_ph, self.mu_ph = (update.rows[name] for name in ("rewards", "dones", "probabilities"))
        self.learning_rate_schedule = update.scheduler
        self._summarize({"rewards": self.reward_ph, "learning_rate": self.learning_rate_ph}, update.stats)
        return update.slots

    def _set_parameters(self, variables: Mapping[str, Any], source: Location) -> None:
        super()._set_parameters(variables, source)
        self._update.start_averages()

    def _make_collector(self) -> Collector:
        policy = self.act_model
        return acer.collector_for(self.sess, policy._network(), policy.q_value, self._checked_step)

    def _train_step(
        self,
        obs: Nest,
        actions: Any,
        rewards: Any,
        dones: Any,
        mus: Any,
        states: Any,
        masks: Any,
        steps: int,
        writer: Any = None,
    ) -> tuple[list[str], list[float]]:
        """One step. `obs` and `masks` have n_steps + 1 rows for each environment. Gives names and statistics."""
        self._update.scheduler = self.learning_rate_schedule  # Callbacks replace it.
        stats = self._update.train(obs, actions, rewards, dones, mus, states, masks, steps)
        return list(stats), list(stats.values())

    @takes_seed
    def learn(
        self,
        total_timesteps: float,
        callback: Any = None,
        log_interval: int = 100,
        tb_log_name: str = "ACER",
        reset_num_timesteps: bool = True,
    ) -> Self:
        """Train for whole rollouts, of at least `total_timesteps` more steps. `log_interval` is in rollouts."""
        config, log_interval = self._config(total_timesteps), check.count("log_interval", log_interval)
        with self._learning(tb_log_name, reset_num_timesteps) as (collector, writer):
            update, updates, self.n_batch = self._update, config.updates(self.n_envs), self.n_envs * config.nsteps
            update.configure(config)
            self.learning_rate_schedule = update.scheduler
            logger.info(f"Updates are {update.plan(updates * (1 + config.replay_ratio))}.")

            def train(*batch: Any) -> dict[str, float]:
                return dict(zip(*self._train_step(*[*batch, writer]), strict=True))

            agent = acer.Agent(self.env, collector, update, self._core, train)
            hooks: list[Hook] = [acer.Log(agent, log_interval)] if self.verbose else []
            hooks += [WriteSummaries(writer, self, lambda: update.last_feed)] if writer else []
            self._run(
                agent,
                updates,
                hooks,
                callback,
                total_timesteps=total_timesteps,
                writer=writer,
                log_interval=log_interval,
            )
        return self
