"""Stable Baselines' DDPG: its arguments and attributes, translated for the core."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import spaces

from baselines_repro.core import settings as check
from baselines_repro.core.acting.noise import check_noises
from baselines_repro.core.algorithms import ddpg
from baselines_repro.core.algorithms.ddpg.epochs import Epochs
from baselines_repro.core.algorithms.ddpg.explorer import Explorer
from baselines_repro.core.algorithms.ddpg.model import DdpgGraph, Loss
from baselines_repro.core.algorithms.ddpg.return_scale import UNBOUNDED, Range, check_pop_art, checked_range
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.goals import VecJoinGoals
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.runtime.running_sums import RunningMeanStd
from baselines_repro.core.schedules import Schedule, value_at
from baselines_repro.core.spaces import as_batch, as_gymnasium
from baselines_repro.core.training.loop import Hook
from baselines_repro.stable_api.common.deterministic_model import DeterministicModel
from baselines_repro.stable_api.common.own_models import takes_seed
from baselines_repro.stable_api.ddpg.networks import NOISE_SCOPES, Side, decays
from baselines_repro.stable_api.ddpg.policies import DDPGPolicy, FeedForwardPolicy

__all__ = ["DDPG"]

_OF_THE_AGENT = (
    *("buffer_size", "batch_size", "reward_scale", "param_noise_adaption_interval", "random_exploration"),
    "bootstrap_time_limits",
)
_OF_THE_LOSS = ("gamma", "tau", "critic_l2_reg", "clip_norm", "return_range")


class DDPG(DeterministicModel):
    """Deep deterministic policy gradients, in a graph of its own. Under MPI, all ranks train the one model.

    policy: a class from `stable_api.ddpg.policies` or its name; `policy_kwargs` are its arguments.
    env: an environment, its id, or a batch of one.
    nb_rollout_steps, nb_train_steps, nb_eval_steps: a cycle's steps of `env`, of training, and of any `eval_env`.
    action_noise, param_noise: from `stable_api.common.noise`. Without either or `random_exploration`, nothing explores.
    param_noise_adaption_interval: in training steps.
    normalize_observations: by their running mean and deviation. Either way they are clipped to `observation_range`.
    normalize_returns: have the critic learn values normalised by those of its targets.
    enable_popart: with that, keep the critic's values as they were whenever those statistics change.
    critic_l2_reg: weight decay on the critic's hidden layers.
    actor_lr, critic_lr: numbers, or functions of the share of the run that remains.
    clip_norm: the longest that each variable's gradient may be.
    memory_limit: the earlier name of `buffer_size`.
    verbose, tensorboard_log, n_cpu_tf_sess, device, bootstrap_time_limits, compile_updates: as for PPO2.
    """

    _algorithm, _policy_base, _stock_policies = "ddpg", DDPGPolicy, (FeedForwardPolicy,)
    _saved_settings = (
        *(*_OF_THE_AGENT, *_OF_THE_LOSS, "actor_lr", "critic_lr", "action_noise", "param_noise"),
        *("nb_rollout_steps", "nb_train_steps", "nb_eval_steps", "observation_range"),
        *("normalize_observations", "normalize_returns", "enable_popart"),
        *("verbose", "seed", "n_cpu_tf_sess", "num_timesteps"),
    )
    _rates: tuple[float, float] | None = None  # where the schedules are, while `learn` calls `_train_step`

    def __init__(
        self,
        policy: Any,
        env: Any,
        gamma: float = 0.99,
        memory_policy: Any = None,
        eval_env: Any = None,
        nb_train_steps: int = 50,
        nb_rollout_steps: int = 100,
        nb_eval_steps: int = 100,
        param_noise: Any = None,
        action_noise: Any = None,
        normalize_observations: bool = False,
        tau: float = 0.001,
        batch_size: int = 128,
        param_noise_adaption_interval: int = 50,
        normalize_returns: bool = False,
        enable_popart: bool = False,
        observation_range: Range = (-5.0, 5.0),
        critic_l2_reg: float = 0.0,
        return_range: Range = UNBOUNDED,
        actor_lr: Schedule = 1e-4,
        critic_lr: Schedule = 1e-3,
        clip_norm: float | None = None,
        reward_scale: float = 1.0,
        render: bool = False,
        render_eval: bool = False,
        memory_limit: int | None = None,
        buffer_size: int = 50_000,
        random_exploration: float = 0.0,
        verbose: int = 0,
        tensorboard_log: str | None = None,
        _init_setup_model: bool = True,
        policy_kwargs: Mapping[str, Any] | None = None,
        full_tensorboard_log: bool = False,
        seed: int | None = None,
        n_cpu_tf_sess: int | None = 1,
        *,
        bootstrap_time_limits: bool = False,
        compile_updates: bool | None = None,
        device: str = "auto",
    ) -> None:
        if memory_policy is not None:
            raise UsageError("Stable Baselines ignored memory_policy. Leave it out, and assign model.replay_buffer.")
        self.gamma, self.tau, self.actor_lr, self.critic_lr = gamma, tau, actor_lr, critic_lr
        self.buffer_size, self.batch_size = buffer_size if memory_limit is None else memory_limit, batch_size
        self.nb_rollout_steps, self.nb_train_steps, self.nb_eval_steps = nb_rollout_steps, nb_train_steps, nb_eval_steps
        self.param_noise, self.param_noise_adaption_interval = param_noise, param_noise_adaption_interval
        self.action_noise, self.random_exploration = action_noise, random_exploration
        self.normalize_observations, self.observation_range = normalize_observations, observation_range
        self.normalize_returns, self.enable_popart, self.return_range = normalize_returns, enable_popart, return_range
        self.critic_l2_reg, self.clip_norm, self.reward_scale = critic_l2_reg, clip_norm, reward_scale
        self.eval_env, self.render, self.render_eval = eval_env, render, render_eval
        self.tensorboard_log, self.full_tensorboard_log = tensorboard_log, full_tensorboard_log
        self.bootstrap_time_limits, self.compile_updates, self.device = bootstrap_time_limits, compile_updates, device
        self._config()
        super().__init__(
            policy, env, verbose, _init_setup_model, policy_kwargs=policy_kwargs, seed=seed, n_cpu_tf_sess=n_cpu_tf_sess
        )

    def set_env(self, env: Any) -> None:
        if getattr(env, "num_envs", 1) != 1:
            raise UsageError(f"DDPG steps one environment, not a batch of {env.num_envs}. Use mpirun, or ddpg.learn.")
        super().set_env(env)

    def _config(self) -> ddpg.Config:
        check_noises(self.action_noise, self.param_noise)
        check.schedule("actor_lr", self.actor_lr)
        check.schedule("critic_lr", self.critic_lr)
        return ddpg.Config(
            actor_lr=lambda remaining: value_at(self.actor_lr, remaining),  # Callbacks adapt them.
            critic_lr=lambda remaining: value_at(self.critic_lr, remaining),
            train_freq=check.count("nb_rollout_steps", self.nb_rollout_steps),
            gradient_steps=check.count("nb_train_steps", self.nb_train_steps, least=0),
            **{name: getattr(self, name) for name in (*_OF_THE_AGENT, "compile_updates")},
        )

    def _loss(self) -> Loss:
        return Loss(popart=self.enable_popart, **{name: getattr(self, name) for name in _OF_THE_LOSS})

    def _structure(self) -> tuple:
        switches = self.normalize_observations, self.normalize_returns, self.param_noise is None
        return *super()._structure(), *switches, checked_range("observation_range", self.observation_range)

    def _build(self, loss: Loss) -> None:
        normalizes = check.switch("normalize_observations", self.normalize_observations)
        if normalizes and isinstance(self.observation_space, spaces.Dict | spaces.Tuple):
            raise UsageError("normalize_observations needs observations of one part. Flatten them first.")
        policy = self.policy_tf = self._new_policy()
        self.target_policy, bounds = self._new_policy(), checked_range("observation_range", self.observation_range)
        with tf.variable_scope("input/obs_rms"):
            self.obs_rms = RunningMeanStd(shape=policy.processed_obs.shape[1:]) if normalizes else None
        with tf.variable_scope("input/ret_rms"):
            self.ret_rms = RunningMeanStd() if check.switch("normalize_returns", self.normalize_returns) else None
        self._counted = tf.identity(policy.processed_obs) if normalizes else None
        online = Side(policy, "model", self.obs_rms, bounds)
        target = Side(self.target_policy, "target", self.obs_rms, bounds)
        graph = DdpgGraph(
            online.networks, target.networks, loss, returns=self.ret_rms, decays=decays, ranks=Ranks.join()
        )
        online.attach_value()
        scopes = () if self.param_noise is None else NOISE_SCOPES
        self._graph, self._perturbed = graph, [online.perturbed(graph, self._new_policy(), scope) for scope in scopes]

        every = (*graph.sources, *(variable for copy in self._perturbed for variable in copy.variables))
        self.params = [variable for variable in every if variable.trainable]
        self.obs_train, self.obs_target, self.actions, self.rewards = (
            graph.before,
            graph.after,
            graph.actions,
            graph.rewards,
        )
        self.actor_tf, self.critic_tf, self.critic_with_actor_tf = graph.policy, graph.q, graph.q_of_policy
        self.target_q, self.actor_loss, self.critic_loss = graph.targets, graph.actor_loss, graph.critic_loss

    def _explorer(self) -> Explorer:
        perturbed = () if self.param_noise is None else self._perturbed
        noises = self.action_noise, self.param_noise, perturbed
        return Explorer(self.sess, self._graph, self._generator, *noises, self.obs_rms, self._counted)

    def _policy(self, obs: Nest, apply_noise: bool = True, compute_q: bool = True) -> tuple[np.ndarray, Any]:
        """Flat actions from -1 to 1, and Q of the actor's own."""
        explorer, batch = self._explorer(), as_batch(self.observation_space, obs)[0]
        values = explorer.evaluate(batch, self.critic_with_actor_tf)[0] if compute_q else None
        return explorer.act(batch, apply_noise).ravel(), values

    def _train_step(self, step: int, writer: Any, log: bool = False) -> tuple[float, float]:
        """One step on a batch from the buffer, which leaves the targets. Returns the critic's and the actor's loss."""
        actor_lr, critic_lr = self._rates or (value_at(self.actor_lr, 1.0), value_at(self.critic_lr, 1.0))
        stats = self._train_once(step, writer, actor_lr, critic_lr, tau=0.0)
        return stats["critic_loss"], stats["actor_loss"]

    def _update_target_net(self) -> None:
        self._graph.move_targets(self.sess, self.tau)

    def _overrides(self, writer: Any) -> ddpg.Overrides:
        def train(step: int, actor_lr: float, critic_lr: float, _: bool) -> dict[str, float]:
            self._rates = actor_lr, critic_lr
            stats, self._rates = self._train_step(step, writer), None
            self._update_target_net()
            return dict(zip(("critic_loss", "actor_loss"), map(float, stats or ()), strict=False))

        def act(observations: Nest) -> np.ndarray:
            return self._policy(map_nest(lambda rows: rows[0], observations), apply_noise=True, compute_q=True)[0]

        return ddpg.Overrides(
            train=Override(train, lambda: is_replaced(self, "_train_step", "_update_target_net")),
            act=Override(act, lambda: is_replaced(self, "_policy")),
        )

    def _hooks(self, agent: ddpg.Agent, log_interval: int | None) -> list[Hook]:
        eval_env = None if self.eval_env is None else as_vec_env(self.eval_env)
        if eval_env and self.is_using_her() and isinstance(as_gymnasium(eval_env.observation_space), spaces.Dict):
            eval_env = VecJoinGoals(eval_env)
        logs = self.verbose or agent.ranks.size > 1  # Every rank has a part in what one of them logs.
        if not (logs or eval_env or self.render or self.render_eval):
            return []
        around = {name: getattr(self, name) for name in ("nb_eval_steps", "render", "render_eval")}
        return [Epochs(agent, self._venv, log_interval, eval_env=eval_env, **around)]

    @takes_seed
    def learn(
        self,
        total_timesteps: float,
        callback: Any = None,
        log_interval: int | None = 100,
        tb_log_name: str = "DDPG",
        reset_num_timesteps: bool = True,
        replay_wrapper: Callable[[Any], Any] | None = None,
    ) -> Self:
        """Train for so many more steps on each rank, with the same replay buffer. `log_interval` is in cycles."""
        check_pop_art(self.normalize_returns, self.enable_popart, "enable_popart")
        return self._learn(total_timesteps, callback, log_interval, tb_log_name, reset_num_timesteps, replay_wrapper)

    def get_parameter_list(self) -> list[Any]:
        statistics = (variable for own in (self.obs_rms, self.ret_rms) if own for variable in own.variables)
        return [*super().get_parameter_list(), *statistics]

    def _set_parameters(self, variables: Mapping[str, Any], source: Location) -> None:
        """A model that was saved without parameter noise may be loaded with it."""
        fresh = {name: value for name, value in self.get_parameters().items() if name.split("/")[0] in NOISE_SCOPES}
        super()._set_parameters({**fresh, **variables}, source)
        if fresh.keys() - variables.keys():
            self._explorer().perturb()
