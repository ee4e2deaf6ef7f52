"""Stable Baselines' DDPG: its arguments and attributes, translated for the core."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Env, spaces
from tensorflow import Variable

from baselines_repro.core.acting.noise import ActionNoise, AdaptiveParamNoiseSpec, check_noises
from baselines_repro.core.agents import continuous
from baselines_repro.core.algorithms import ddpg
from baselines_repro.core.algorithms.ddpg.epochs import Epochs
from baselines_repro.core.algorithms.ddpg.return_scale import UNBOUNDED, Range, normalize, within
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.goals import VecJoinGoals
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.runtime.running_sums import RunningMeanStd
from baselines_repro.core.runtime.weights import variables_under
from baselines_repro.core.schedules import Schedule, value_at
from baselines_repro.core.settings import described_by
from baselines_repro.core.spaces import as_batch, as_gymnasium
from baselines_repro.core.training.loop import Hook
from baselines_repro.stable_api.common.base_model import GivenEnv, GivenPolicy
from baselines_repro.stable_api.common.callbacks import Callback
from baselines_repro.stable_api.common.deterministic_model import DeterministicModel, networks_of
from baselines_repro.stable_api.common.own_models import takes_seed
from baselines_repro.stable_api.common.tensorboard import Writer
from baselines_repro.stable_api.ddpg.policies import DDPGPolicy, FeedForwardPolicy

__all__ = ["DDPG"]

_RENAMED = {"nb_rollout_steps": "train_freq", "nb_train_steps": "gradient_steps"}
_NOISE_SCOPES = ("noise", "noise_adapt")


def _decays(variable: Variable) -> bool:
    """The original told biases and layer norms' shifts by the letter b."""
    return "b" not in variable.name and "qf_output" not in variable.name


@described_by(ddpg.Config, ddpg.ModelConfig, enable_popart="popart", **_RENAMED)
class DDPG(DeterministicModel):
    """Deep deterministic policy gradients, in a graph of its own. Under MPI, all ranks train the one model.

    policy: a class from `stable_api.ddpg.policies` or its name; `policy_kwargs` are its arguments.
    env: an environment, its id, or a batch of one.
    nb_eval_steps: Any `eval_env` takes this many steps after each round of training.
    action_noise, param_noise: from `stable_api.common.noise`. Without either or `random_exploration`, nothing explores.
    memory_limit: the earlier name of `buffer_size`.
    verbose, tensorboard_log, n_cpu_tf_sess, device: as for PPO2.
    """

    _algorithm, _policy_base, _stock_policies = "ddpg", DDPGPolicy, (FeedForwardPolicy,)
    _saved_settings = (
        *("buffer_size", "batch_size", "reward_scale", "param_noise_adaption_interval", "random_exploration", "gamma"),
        *("tau", "critic_l2_reg", "clip_norm", "return_range", "actor_lr", "critic_lr", "action_noise", "param_noise"),
        *("nb_rollout_steps", "nb_train_steps", "nb_eval_steps", "observation_range"),
        *("normalize_observations", "normalize_returns", "enable_popart", "bootstrap_time_limits"),
        *("verbose", "seed", "n_cpu_tf_sess", "num_timesteps"),
    )
    _rates: tuple[float, float] | None = None  # where the schedules are, while `learn` calls `_train_step`

    def __init__(
        self,
        policy: GivenPolicy,
        env: GivenEnv,
        gamma: float = 0.99,
        memory_policy: None = None,
        eval_env: Env | VecEnv | None = None,
        nb_train_steps: int = 50,
        nb_rollout_steps: int = 100,
        nb_eval_steps: int = 100,
        param_noise: AdaptiveParamNoiseSpec | None = None,
        action_noise: ActionNoise | None = None,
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

    def set_env(self, env: GivenEnv) -> None:
        if (size := getattr(env, "num_envs", 1)) != 1:
            raise UsageError(f"DDPG steps one environment, not a batch of {size}. Use mpirun, or ddpg.learn.")
        super().set_env(env)

    def _config(self) -> ddpg.Config:
        check_noises(self.action_noise, self.param_noise)
        return ddpg.Config.of(
            self._settings(),
            _RENAMED,
            actor_lr=lambda remaining: value_at(self.actor_lr, remaining),  # Callbacks adapt them.
            critic_lr=lambda remaining: value_at(self.critic_lr, remaining),
        )

    def _structure(self) -> tuple:
        return *super()._structure(), self.param_noise is None

    def _new_policy(self) -> DDPGPolicy:
        return self.policy(self.sess, self.observation_space, self.action_space, 1, 1, None, **self.policy_kwargs)

    def _build(self) -> None:
        config = self._model_config()
        if config.normalize_observations and isinstance(self.observation_space, spaces.Dict | spaces.Tuple):
            raise UsageError("normalize_observations needs observations of one part. Flatten them first.")
        policy, target = self.policy_tf, self.target_policy = self._new_policy(), self._new_policy()
        seen = policy.processed_obs
        with tf.variable_scope("input/obs_rms"):
            self.obs_rms = RunningMeanStd(shape=seen.shape[1:]) if config.normalize_observations else None
        with tf.variable_scope("input/ret_rms"):
            self.ret_rms = RunningMeanStd() if config.normalize_returns else None
        self.obs_rms_params, self.ret_rms_params = (
            own.variables if own else [] for own in (self.obs_rms, self.ret_rms)
        )
        self._counted = tf.identity(seen) if config.normalize_observations else None
        before, after = (
            map_nest(lambda part: within(normalize(part, self.obs_rms), config.observation_range), inputs)
            for inputs in (seen, target.processed_obs)
        )
        online = networks_of(policy, "model", before, policy.make_critic, "qf")
        targets = networks_of(target, "target", after, target.make_critic, "qf")
        model = ddpg.Model(online, targets, config, returns=self.ret_rms, decays=_decays, ranks=Ranks.join())
        online.critics(before, policy.action_ph)  # This leaves the policy with the critic that its `value` feeds.
        self._model, self._perturbed = model, []
        for scope in () if self.param_noise is None else _NOISE_SCOPES:
            perturbed = self._new_policy()
            with tf.variable_scope(scope):
                actions = perturbed.make_actor(before)
            self._perturbed.append(ddpg.PerturbedActor(model, actions, variables_under(f"{scope}/pi")))

        every = (*model.sources, *(variable for copy in self._perturbed for variable in copy.variables))
        self.params = [variable for variable in every if variable.trainable]
        self.obs_train, self.obs_target = model.before, model.after
        self.actions, self.rewards = model.actions, model.rewards
        self.actor_tf, self.critic_tf, self.critic_with_actor_tf = model.policy, model.q, model.q_of_policy
        self.target_q, self.actor_loss, self.critic_loss = model.targets, model.actor_loss, model.critic_loss
        self._name_the_parts(model)

    def _explorer(self) -> ddpg.Explorer:
        perturbed = () if self.param_noise is None else self._perturbed
        noises = self.action_noise, self.param_noise, perturbed
        return ddpg.Explorer(self.sess, self._model, self._generator, *noises, self.obs_rms, self._counted)

    def _policy(
        self, obs: Nest, apply_noise: bool = True, compute_q: bool = True
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Flat actions from -1 to 1, and Q of the actor's own."""
        explorer, batch = self._explorer(), as_batch(self.observation_space, obs)[0]
        values = explorer.evaluate(batch, self.critic_with_actor_tf)[0] if compute_q else None
        return explorer.act(batch, apply_noise).ravel(), values

    def _train_step(self, step: int, writer: Writer, log: bool = False) -> tuple[float, float]:
        """One step on a batch from the buffer, which leaves the targets. Returns the critic's and the actor's loss."""
        actor_lr, critic_lr = self._rates or (value_at(self.actor_lr, 1.0), value_at(self.critic_lr, 1.0))
        stats = self._train_once(step, writer, actor_lr, critic_lr, tau=0.0)
        return stats["critic_loss"], stats["actor_loss"]

    def _update_target_net(self) -> None:
        self._model.move_targets(self.sess, self.tau)

    def _overrides(self, writer: Writer) -> ddpg.Overrides:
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

    def _hooks(self, agent: continuous.Agent, log_interval: int | None) -> list[Hook]:
        assert isinstance(agent, ddpg.Agent)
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
        callback: Callback = None,
        log_interval: int | None = 100,
        tb_log_name: str = "DDPG",
        reset_num_timesteps: bool = True,
        replay_wrapper: Callable[[Any], Any] | None = None,
    ) -> Self:
        """Train for so many more steps on each rank, with the same replay buffer. `log_interval` is in cycles."""
        self._model_config().check_pop_art("enable_popart")
        return self._learn(total_timesteps, callback, log_interval, tb_log_name, reset_num_timesteps, replay_wrapper)

    def get_parameter_list(self) -> list[Variable]:
        statistics = (variable for own in (self.obs_rms, self.ret_rms) if own for variable in own.variables)
        return [*super().get_parameter_list(), *statistics]

    def _set_parameters(self, variables: Mapping[str, Any], source: Location) -> None:
        """A model that was saved without parameter noise may be loaded with it."""
        fresh = {name: value for name, value in self.get_parameters().items() if name.split("/")[0] in _NOISE_SCOPES}
        super()._set_parameters({**fresh, **variables}, source)
        if fresh.keys() - variables.keys():
            self._explorer().perturb()
