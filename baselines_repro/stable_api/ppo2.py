"""Stable Baselines' PPO2: its arguments, attributes and log keys, translated for the core."""

import itertools
import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro import logger
from baselines_repro.core import settings as check
from baselines_repro.core.agents.extras import NAMES, with_extras
from baselines_repro.core.algorithms import ppo
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, leaves
from baselines_repro.core.overrides import is_replaced
from baselines_repro.core.runtime.learner import Batch, Settings, TrainEpochs, minibatches, one_by_one
from baselines_repro.core.runtime.optimizer import Adam
from baselines_repro.core.runtime.session import calls_of
from baselines_repro.core.schedules import Schedule, value_at
from baselines_repro.core.spaces import space_nest
from baselines_repro.core.training.hooks import Every
from baselines_repro.core.training.loop import Loop
from baselines_repro.stable_api.common.own_models import takes_seed
from baselines_repro.stable_api.common.rollout_model import RolloutRLModel
from baselines_repro.stable_api.common.runners import Runner

__all__ = ["PPO2"]


class PPO2(RolloutRLModel):
    """Proximal policy optimisation in a graph of its own, in one process.

    policy: a class from `stable_api.common.policies` or its name; `policy_kwargs` are its arguments.
    env: an environment, its id, or a vector of environments.
    n_steps: steps of each environment per update, which makes `noptepochs` passes in `nminibatches` minibatches.
    learning_rate, cliprange, cliprange_vf: numbers, or functions of the share of the run that remains.
        `cliprange_vf` limits a value's change: None for `cliprange`, and negative for no limit.
    verbose: 1 to log. `tensorboard_log` is a folder, and `full_tensorboard_log` adds histograms to it.
    n_cpu_tf_sess: threads. By default one, or for images one for each core.
    device: "cpu", "gpu", or "auto" for a GPU only with images.
    distribution: of Box actions: "gaussian", the default, or within their bounds "beta", "tanh_normal" or "real_nvp".
    bootstrap_time_limits, compile_updates, and the settings after them: as in `ppo2.ppo2.learn`.
    """

    _algorithm, _takes_own_graph = "ppo2", True
    _learner: Any = None
    _saved_settings = (
        "gamma",
        "n_steps",
        "ent_coef",
        "learning_rate",
        "vf_coef",
        "max_grad_norm",
        "lam",
        "nminibatches",
        "noptepochs",
        "cliprange",
        "cliprange_vf",
        "bootstrap_time_limits",
        "verbose",
        "seed",
        "n_cpu_tf_sess",
        "n_envs",
        "num_timesteps",
        *NAMES,
    )

    @with_extras
    def __init__(
        self,
        policy: Any,
        env: Any,
        gamma: float = 0.99,
        n_steps: int = 128,
        ent_coef: float = 0.01,
        learning_rate: Schedule = 2.5e-4,
        vf_coef: float = 0.5,
        max_grad_norm: float | None = 0.5,
        lam: float = 0.95,
        nminibatches: int = 4,
        noptepochs: int = 4,
        cliprange: Schedule = 0.2,
        cliprange_vf: Schedule | None = None,
        verbose: int = 0,
        tensorboard_log: str | None = None,
        _init_setup_model: bool = True,
        policy_kwargs: Mapping[str, Any] | None = None,
        full_tensorboard_log: bool = False,
        seed: int | None = None,
        n_cpu_tf_sess: int | None = None,
        *,
        device: str = "auto",
        distribution: str | None = None,
        bootstrap_time_limits: bool = False,
        compile_updates: bool | None = None,
        **extras: Any,
    ) -> None:
        self._take_extras(extras)
        self.gamma, self.lam, self.ent_coef, self.vf_coef = gamma, lam, ent_coef, vf_coef
        self.n_steps, self.nminibatches, self.noptepochs = n_steps, nminibatches, noptepochs
        self.learning_rate, self.max_grad_norm = learning_rate, max_grad_norm
        self.cliprange, self.cliprange_vf = cliprange, cliprange_vf
        self.tensorboard_log, self.full_tensorboard_log = tensorboard_log, full_tensorboard_log
        self.device, self.bootstrap_time_limits, self.compile_updates = device, bootstrap_time_limits, compile_updates
        self.loss_names = list(ppo.STAT_NAMES)
        super().__init__(
            policy, env, _init_setup_model, verbose, self._policy_base, True, policy_kwargs, seed, n_cpu_tf_sess
        )
        self.distribution = distribution
        if _init_setup_model and env is not None:
            self.setup_model()

    def _config(self) -> ppo.Config:
        check.schedule("learning_rate", self.learning_rate)
        check.schedule("cliprange", self.cliprange)
        same = ("nminibatches", "noptepochs", "gamma", "lam", "cliprange_vf", "ent_coef", "vf_coef")
        return ppo.Config(
            nsteps=check.count("n_steps", self.n_steps),
            # Read at every update, because callbacks adapt these two.
            lr=lambda remaining: value_at(self.learning_rate, remaining),
            cliprange=lambda remaining: value_at(self.cliprange, remaining),
            max_grad_norm=self.max_grad_norm,
            clip_actions=True,
            bootstrap_time_limits=self.bootstrap_time_limits,
            compile_updates=self.compile_updates,
            extras=self._extras(),
            **{name: getattr(self, name) for name in same},
        )

    def _make_runner(self) -> Runner:
        return Runner(env=self.env, model=self, n_steps=self.n_steps, gamma=self.gamma, lam=self.lam)

    def _structure(self) -> tuple:
        return (self.n_envs, self.n_steps, self.nminibatches) if self.policy.recurrent else ()

    def setup_model(self) -> None:
        self._check_policy()
        config = self._config()
        self.n_batch = self.n_envs * config.nsteps
        if self.policy.recurrent:
            config.minibatch_rows(self.n_envs, recurrent=True)
        envs = (self.n_envs + config.extras.num_virtual_goals) // config.nminibatches
        self._build(envs, config.nsteps, lambda variables: self._setup_training(config, variables))

    def _setup_training(self, config: ppo.Config, variables: Mapping[str, Any]) -> Mapping[str, Any]:
        """The loss and optimiser, under the names that users' own `_train_step` feeds and fetches."""
        clip_values = config.cliprange_vf is None or callable(config.cliprange_vf) or config.cliprange_vf >= 0
        with tf.name_scope("loss"):
            network, masked = self.train_model._network(), bool(config.extras.num_virtual_goals)
            objective = ppo.Objective(network, self.action_space, self.ent_coef, self.vf_coef, clip_values, masked)
        optimizer = Adam(ppo.ADAM_EPSILON)
        self._learner = objective.learner(self.sess, variables, optimizer, Ranks(), self.max_grad_norm)
        self.action_ph, self.advs_ph, self.rewards_ph = objective.actions, objective.advantages, objective.returns
        self.old_neglog_pac_ph, self.old_vpred_ph = objective.old_neglogp, objective.old_values
        self.learning_rate_ph, self._train = optimizer.learning_rate, self._learner.train_op
        self.clip_range_ph, self.clip_range_vf_ph = objective.settings["cliprange"], objective.settings["cliprange_vf"]
        self.pg_loss, self.vf_loss, self.entropy, self.approxkl, self.clipfrac = objective.stats
        self.loss = objective.loss
        self._setup_summaries()
        return optimizer.variables

    def _setup_summaries(self) -> None:
        inputs = {
            "discounted_rewards": self.rewards_ph,
            "learning_rate": self.learning_rate_ph,
            "advantage": self.advs_ph,
            "clip_range": self.clip_range_ph,
            "clip_range_vf": self.clip_range_vf_ph,
            "old_neglog_action_probability": self.old_neglog_pac_ph,
            "old_value_pred": self.old_vpred_ph,
        }
        losses = {
            "entropy_loss": self.entropy,
            "policy_gradient_loss": self.pg_loss,
            "value_function_loss": self.vf_loss,
            "approximate_kullback-leibler": self.approxkl,
            "clip_factor": self.clipfrac,
            "loss": self.loss,
        }
        self._summarize(inputs, losses)

    def _train_step(
        self,
        learning_rate: float,
        cliprange: float,
        obs: Nest,
        returns: np.ndarray,
        masks: np.ndarray,
        actions: np.ndarray,
        values: np.ndarray,
        neglogpacs: np.ndarray,
        update: int,
        writer: Any,
        states: np.ndarray | None = None,
        cliprange_vf: float | None = None,
    ) -> tuple[float, ...]:
        """One step on a minibatch. Returns the statistics in `loss_names`, from before the step."""
        feed = dict(zip(leaves(self.train_model.obs_ph), leaves(obs), strict=True))
        feed |= {self.action_ph: actions, self.rewards_ph: returns, self.old_neglog_pac_ph: neglogpacs}
        feed |= {self.old_vpred_ph: values, self.advs_ph: ppo.standardized(np.subtract(returns, values))}
        feed |= {self.learning_rate_ph: learning_rate, self.clip_range_ph: cliprange}
        if states is not None:
            feed |= {self.train_model.states_ph: states, self.train_model.dones_ph: masks}
        if cliprange_vf is None:
            cliprange_vf = cliprange if self.cliprange_vf is None else value_at(self.cliprange_vf, 1.0)
        if getattr(self, "clip_range_vf_ph", None) is not None:
            feed[self.clip_range_vf_ph] = cliprange_vf
        if self._learner:
            current = {
                "ent_coef": self.ent_coef,
                "vf_coef": self.vf_coef,
                "max_grad_norm": self.max_grad_norm or math.inf,
            }
            feed |= {self._learner.settings[name]: value for name, value in current.items()}
        if writer is not None and self.summary is not None:
            writer.add_summary(self.sess.run(self.summary, feed), self.num_timesteps)
        stats = [self.pg_loss, self.vf_loss, self.entropy, self.approxkl, self.clipfrac]
        return tuple(calls_of(self.sess).run(feed, stats, [self._train]))

    @takes_seed
    def learn(
        self,
        total_timesteps: float,
        callback: Any = None,
        log_interval: int = 1,
        tb_log_name: str = "PPO2",
        reset_num_timesteps: bool = True,
    ) -> Self:
        """Train for whole updates, up to `total_timesteps` more steps. `log_interval` is in updates."""
        config, log = self._config(), Every(check.count("log_interval", log_interval), self._log)
        self.n_batch = self.n_envs * config.nsteps
        updates = int(check.number("total_timesteps", total_timesteps, 0)) // self.n_batch
        with self._learning(tb_log_name, reset_num_timesteps) as (collector, writer):
            rows = config.minibatch_rows(self.n_envs, self.policy.recurrent)
            train_epochs = self._way_to_train(config, rows, updates, writer)
            agent = ppo.Agent(
                config, self.env, collector, train_epochs, Ranks(), self._core, self._scorer, self.loss_names
            )
            agent.prepare(updates, self.num_timesteps)
            self._run(
                agent,
                updates,
                [log],
                callback,
                total_timesteps=total_timesteps,
                writer=writer,
                log_interval=log_interval,
            )
        return self

    def _way_to_train(self, config: ppo.Config, rows: int, updates: int, writer: Any) -> TrainEpochs:
        learner, minibatches_in_update = self._learner, config.noptepochs * config.nminibatches
        counter = itertools.count(self.num_timesteps // self.n_batch * minibatches_in_update)

        def train(minibatch: Batch, settings: Settings) -> Any:
            config.extras.refuse("a _train_step of your own", only="num_virtual_goals")
            *arrays, states = ppo.arrays_in_order(minibatch, space_nest(self.observation_space))
            named = {
                "update": next(counter),
                "writer": writer,
                "cliprange_vf": None if config.cliprange_vf is None else settings["cliprange_vf"],
                "states": states,
            }
            return self._train_step(settings["lr"], settings["cliprange"], *arrays, **named)

        def is_overridden() -> bool:
            return not learner or self._train is not learner.train_op or is_replaced(self, "_train_step")

        if is_overridden():
            logger.info("Updates are stepwise, through the model's own _train_step.")
            return one_by_one(train)
        fast, method = learner.plan(rows, updates * minibatches_in_update, config.compile_updates)
        logger.info(f"Updates are {method}.")

        def summarize_and_train(batch: Batch, units: int, order: np.ndarray, settings: Settings) -> np.ndarray:
            if is_overridden():
                return one_by_one(train)(batch, units, order, settings)
            if writer is not None and self.summary is not None:
                feed = learner.feed(next(minibatches(batch, units, order)), settings)
                writer.add_summary(self.sess.run(self.summary, feed), self.num_timesteps)
            return fast(batch, units, order, settings)

        return summarize_and_train

    def _log(self, loop: Loop, stats: Mapping[str, float]) -> None:
        if self.verbose < 1:
            return
        logger.logkvs(stats)
        logger.logkv("serial_timesteps", loop.updates * self.n_steps)
        logger.logkv("n_updates", loop.updates)
        logger.logkv("total_timesteps", self.num_timesteps)
        logger.logkv("fps", int(loop.batch_size / loop.update_seconds))
        logger.logkv("time_elapsed", loop.elapsed)
        if loop.env_runner.episodes:
            logger.logkvs(
                {"ep_reward_mean": loop.env_runner.recent_mean("r"), "ep_len_mean": loop.env_runner.recent_mean("l")}
            )
        logger.dumpkvs()
