"""Stable Baselines' ACER: its arguments and attributes, translated for the core."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core import originals
from baselines_repro.core.agents.actor_critic import PolicyGraph
from baselines_repro.core.agents.on_policy import Overrides
from baselines_repro.core.algorithms import acer
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest
from baselines_repro.core.networks.network import Network
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.schedules import Schedule
from baselines_repro.core.settings import described_by
from baselines_repro.core.training.loop import Hook
from baselines_repro.stable_api.common.advantage_model import SingleStepRLModel
from baselines_repro.stable_api.common.base_model import GivenEnv, GivenPolicy
from baselines_repro.stable_api.common.callbacks import Callback
from baselines_repro.stable_api.common.own_models import takes_seed
from baselines_repro.stable_api.common.tensorboard import Writer

__all__ = ["ACER"]

_RENAMED = SingleStepRLModel._renamed | {"rprop_alpha": "rms_decay", "rprop_epsilon": "rms_epsilon"}
_RENAMED |= {"correction_term": "c", "alpha": "average_decay"}


@described_by(acer.Config, **_RENAMED)
class ACER(SingleStepRLModel):
    """Actor-critic with experience replay, for Discrete actions, in a graph of its own, in one process.

    num_procs: the old name of `n_cpu_tf_sess`.
    The general settings are as for PPO2. Each `learn` begins with an empty buffer.
    """

    _algorithm, loss_names = "acer", ("loss", "loss_q", "entropy", "loss_policy", "loss_f", "loss_bc")
    _saved_settings = (
        *("gamma", "n_steps", "ent_coef", "max_grad_norm", "learning_rate", "lr_schedule", "q_coef"),
        *("trust_region", "delta", "buffer_size", "replay_ratio", "replay_start", "true_states"),
        *("rprop_alpha", "rprop_epsilon", "correction_term", "alpha", "bootstrap_time_limits"),
        *("verbose", "seed", "n_cpu_tf_sess", "n_envs", "num_timesteps"),
    )

    @originals.switches
    def __init__(
        self,
        policy: GivenPolicy,
        env: GivenEnv,
        gamma: float = 0.99,
        n_steps: int = 20,
        num_procs: int | None = None,
        q_coef: float = 0.5,
        ent_coef: float = 0.01,
        max_grad_norm: float | None = 10,
        learning_rate: Schedule = 7e-4,
        lr_schedule: str | Callable[[float], float] = "linear",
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
        return acer.Config.of(self._settings(), _RENAMED, total_timesteps=total_timesteps, clip_actions=True)

    def _structure(self) -> tuple:
        return self.n_steps, self.trust_region, self.n_envs if self.policy.recurrent else None

    def setup_model(self) -> None:
        self._check_policy()
        config = self._config(total_timesteps=0)
        self.n_batch = self.n_envs * config.nsteps
        self._build(self.n_envs, config.nsteps + 1, lambda graph: self._setup_training(config, graph))
        self._model.start_averages()

    def _setup_training(self, config: acer.Config, graph: PolicyGraph) -> Mapping[str, tf.Variable]:
        def rebuild(getter: Callable[..., Any]) -> Network:
            with tf.variable_scope(tf.get_variable_scope(), reuse=True, custom_getter=getter):
                return self._make_policy(self.n_envs, config.nsteps + 1, reuse=True)._network()

        if (q := getattr(self.train_model, "q_value", None)) is None:
            raise UsageError(
                "ACER's policy must set q_value, which is the third result of proba_distribution_from_latent."
            )
        with tf.name_scope("objective"):
            model = self._model = acer.Model(graph, q, config, rebuild)
        self.action_ph, self.learning_rate_ph = model.actions, model.scalars["lr"]
        self.reward_ph, self.done_ph, self.mu_ph = (model.rows[name] for name in ("rewards", "dones", "probabilities"))
        self._summarize({"rewards": self.reward_ph, "learning_rate": self.learning_rate_ph}, model.stats)
        return model.slots

    def _set_parameters(self, variables: Mapping[str, Any], source: Location) -> None:
        super()._set_parameters(variables, source)
        self._model.start_averages()

    def _train_step(
        self,
        obs: Nest,
        actions: np.ndarray,
        rewards: np.ndarray,
        dones: np.ndarray,
        mus: np.ndarray,
        states: np.ndarray | None,
        masks: np.ndarray,
        steps: int,
        writer: Writer = None,
    ) -> tuple[list[str], list[float]]:
        """One step. `obs` and `masks` have n_steps + 1 rows for each environment. Gives names and statistics."""
        stats = self._model.train(obs, actions, rewards, dones, mus, states, masks, steps)
        return list(stats), list(stats.values())

    @takes_seed
    def learn(
        self,
        total_timesteps: float,
        callback: Callback = None,
        log_interval: int = 100,
        tb_log_name: str = "ACER",
        reset_num_timesteps: bool = True,
    ) -> Self:
        """Train for whole rollouts, of at least `total_timesteps` more steps. `log_interval` is in rollouts."""
        if self._runner is not None or is_replaced(self, "_make_runner"):
            raise UsageError("ACER's learn cannot train from a runner of your own. Give the class its own learn too.")
        return self._learn(total_timesteps, callback, log_interval, tb_log_name, reset_num_timesteps)

    def _make_agent(self, config: acer.Config, overrides: Overrides, writer: Writer) -> acer.Agent:
        def train(*batch: Any) -> dict[str, float]:
            arguments: Any = (*batch, writer)
            return dict(zip(*self._train_step(*arguments), strict=True))

        self._model.configure(config)
        overrides = overrides._replace(train=Override(train, lambda: is_replaced(self, "_train_step")))
        return acer.Agent(self._core, self.act_model.q_value, self._model, self.env, overrides)

    def _log_hook(self, agent: acer.Agent, interval: int) -> Hook:
        return acer.Log(agent, interval)
