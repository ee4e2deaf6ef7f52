"""Stable Baselines' PPO2: its arguments, attributes and log keys, translated for the core."""

import itertools
import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro import logger
from baselines_repro.core.agents.actor_critic import PolicyGraph
from baselines_repro.core.agents.extras import NAMES, Extras, with_extras
from baselines_repro.core.agents.on_policy import Overrides
from baselines_repro.core.algorithms import ppo
from baselines_repro.core.experience.rollout import standardized
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, leaves
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.runtime.learner import Settings
from baselines_repro.core.runtime.session import calls_of
from baselines_repro.core.schedules import Schedule, value_at
from baselines_repro.core.settings import described_by
from baselines_repro.core.training.loop import Loop
from baselines_repro.stable_api.common.base_model import GivenEnv, GivenPolicy
from baselines_repro.stable_api.common.callbacks import Callback
from baselines_repro.stable_api.common.own_models import takes_seed
from baselines_repro.stable_api.common.rollout_model import RolloutRLModel
from baselines_repro.stable_api.common.runners import Runner
from baselines_repro.stable_api.common.tensorboard import Writer

__all__ = ["PPO2"]

_RENAMED = {"n_steps": "nsteps", "learning_rate": "lr"}
# TensorBoard's tags, and the attributes that they show.
_INPUTS = {
    "discounted_rewards": "rewards_ph",
    "learning_rate": "learning_rate_ph",
    "advantage": "advs_ph",
    "clip_range": "clip_range_ph",
    "clip_range_vf": "clip_range_vf_ph",
    "old_neglog_action_probability": "old_neglog_pac_ph",
    "old_value_pred": "old_vpred_ph",
}
_LOSSES = {
    "entropy_loss": "entropy",
    "policy_gradient_loss": "pg_loss",
    "value_function_loss": "vf_loss",
    "approximate_kullback-leibler": "approxkl",
    "clip_factor": "clipfrac",
    "loss": "loss",
}


@described_by(ppo.Config, Extras, **_RENAMED)
class PPO2(RolloutRLModel):
    """Proximal policy optimisation in a graph of its own, in one process.

    policy: a class from `stable_api.common.policies` or its name; `policy_kwargs` are its arguments.
    env: an environment, its id, or a vector of environments.
    verbose: 1 to log. `tensorboard_log` is a folder, and `full_tensorboard_log` adds histograms to it.
    n_cpu_tf_sess: threads. By default one, or for images one for each core.
    device: "cpu", "gpu", or "auto" for a GPU only with images.
    distribution: of Box actions: "gaussian", the default, or within their bounds "beta", "tanh_normal" or "real_nvp".
    """

    _algorithm, _takes_own_graph = "ppo2", True
    _model: ppo.Model | None = None
    _updates_between_summaries = 1
    _saved_settings = (
        *("gamma", "n_steps", "ent_coef", "learning_rate", "vf_coef", "max_grad_norm", "lam", "nminibatches"),
        *("noptepochs", "cliprange", "cliprange_vf", "bootstrap_time_limits"),
        *("verbose", "seed", "n_cpu_tf_sess", "n_envs", "num_timesteps", *NAMES),
    )

    @with_extras
    def __init__(
        self,
        policy: GivenPolicy,
        env: GivenEnv,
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

    def _config(self, total_timesteps: float = 0) -> ppo.Config:
        return ppo.Config.of(
            self._settings(),
            _RENAMED,
            # These two are read at every update, because callbacks adapt them.
            lr=lambda remaining: value_at(self.learning_rate, remaining),
            cliprange=lambda remaining: value_at(self.cliprange, remaining),
            clip_actions=True,
            extras=self._extras(),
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
        self._build(envs, config.nsteps, lambda graph: self._setup_training(config, graph))

    def auxiliary_losses(self, minibatch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Override this to add scalars to the loss, as for `ppo2.model.Model`."""
        return {}

    def _setup_training(self, config: ppo.Config, graph: PolicyGraph) -> Mapping[str, tf.Variable]:
        """The loss and optimiser, under the names that users' own `_train_step` feeds and fetches."""
        model = self._model = ppo.Model(
            graph,
            Ranks(),
            ent_coef=config.ent_coef,
            vf_coef=config.vf_coef,
            max_grad_norm=config.max_grad_norm,
            clip_values=config.cliprange_vf is None or callable(config.cliprange_vf) or config.cliprange_vf >= 0,
            masked=bool(config.extras.num_virtual_goals),
            auxiliary_losses=self.auxiliary_losses,
        )
        settings, self.params, self.loss_names = model.learner.settings, tf.trainable_variables(), list(model.stats)
        self.action_ph, self.advs_ph, self.rewards_ph = model.actions, model.advantages, model.returns
        self.old_neglog_pac_ph, self.old_vpred_ph = model.old_neglogp, model.old_values
        self.learning_rate_ph, self._train, self.loss = settings["lr"], model.learner.train_op, model.loss
        self.clip_range_ph, self.clip_range_vf_ph = settings["cliprange"], settings["cliprange_vf"]
        self.pg_loss, self.vf_loss, self.entropy, self.approxkl, self.clipfrac = map(model.stats.get, ppo.STAT_NAMES)
        self._summarize(*({tag: getattr(self, name) for tag, name in own.items()} for own in (_INPUTS, _LOSSES)))
        return model.variables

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
        writer: Writer,
        states: np.ndarray | None = None,
        cliprange_vf: float | None = None,
    ) -> tuple[Any, ...]:
        """One step on a minibatch. Returns the statistics in `loss_names`, from before the step."""
        feed = dict(zip(leaves(self.train_model.obs_ph), leaves(obs), strict=True))
        feed |= {self.action_ph: actions, self.rewards_ph: returns, self.old_neglog_pac_ph: neglogpacs}
        feed |= {self.old_vpred_ph: values, self.advs_ph: standardized(np.subtract(returns, values))}
        feed |= {self.learning_rate_ph: learning_rate, self.clip_range_ph: cliprange}
        if states is not None:
            feed |= {self.train_model.states_ph: states, self.train_model.dones_ph: masks}
        if cliprange_vf is None:
            cliprange_vf = cliprange if self.cliprange_vf is None else value_at(self.cliprange_vf, 1.0)
        if getattr(self, "clip_range_vf_ph", None) is not None:
            feed[self.clip_range_vf_ph] = cliprange_vf
        stats: list[Any] = [self.pg_loss, self.vf_loss, self.entropy, self.approxkl, self.clipfrac]
        if self._model and self._model.learner.train_op.graph is self.sess.graph:
            weights = {
                "ent_coef": self.ent_coef,
                "vf_coef": self.vf_coef,
                "max_grad_norm": self.max_grad_norm or math.inf,
            }
            feed |= {self._model.learner.settings[name]: value for name, value in weights.items()}
            stats += list(self._model.stats.values())[len(stats) :]
        if writer is not None and self.summary is not None:
            writer.add_summary(self.sess.run(self.summary, feed), self.num_timesteps)
        return tuple(calls_of(self.sess).run(feed, stats, [self._train]))

    @takes_seed
    def learn(
        self,
        total_timesteps: float,
        callback: Callback = None,
        log_interval: int = 1,
        tb_log_name: str = "PPO2",
        reset_num_timesteps: bool = True,
    ) -> Self:
        """Train for whole updates, up to `total_timesteps` more steps. `log_interval` is in updates."""
        return self._learn(total_timesteps, callback, log_interval, tb_log_name, reset_num_timesteps)

    def _make_agent(self, config: ppo.Config, overrides: Overrides, writer: Writer) -> ppo.Agent:
        config.minibatch_rows(self.n_envs, self.policy.recurrent)
        counter = itertools.count(self.num_timesteps // self.n_batch * config.noptepochs * config.nminibatches)

        def train(settings: Settings, *minibatch: Any) -> dict[str, float]:
            *arrays, states = minibatch
            named = {"update": next(counter), "writer": writer, "states": states}
            named["cliprange_vf"] = None if config.cliprange_vf is None else settings["cliprange_vf"]
            stats = self._train_step(settings["lr"], settings["cliprange"], *arrays, **named)
            return dict(zip(self.loss_names, stats, strict=False))

        def is_needed() -> bool:
            return not (self._model and self._train is self._model.learner.train_op) or is_replaced(self, "_train_step")

        actor_critic = self._core if self._acts_as_built() else None
        return ppo.Agent(
            config, actor_critic, self._model, self.env, overrides._replace(train=Override(train, is_needed))
        )

    def _log(self, loop: Loop, stats: Mapping[str, float]) -> None:
        logger.logkvs({**stats, "serial_timesteps": loop.updates * self.n_steps, "n_updates": loop.updates})
        logger.logkvs({"total_timesteps": self.num_timesteps, "fps": int(loop.batch_size / loop.update_seconds)})
        logger.logkv("time_elapsed", loop.elapsed)
        super()._log(loop, stats)
