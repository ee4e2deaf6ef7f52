"""Stable Baselines' TD3: its arguments and attributes, translated for the core."""

from collections.abc import Callable, Mapping
from typing import Any, Self

from baselines_repro.core.acting.noise import ActionNoise, check_noises
from baselines_repro.core.algorithms import ddpg
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.schedules import Schedule, value_at
from baselines_repro.core.settings import described_by
from baselines_repro.stable_api.common.base_model import GivenEnv, GivenPolicy
from baselines_repro.stable_api.common.callbacks import Callback
from baselines_repro.stable_api.common.deterministic_model import DeterministicModel, networks_of
from baselines_repro.stable_api.common.own_models import takes_seed
from baselines_repro.stable_api.common.tensorboard import Writer
from baselines_repro.stable_api.td3.policies import FeedForwardPolicy, TD3Policy

__all__ = ["TD3"]


@described_by(ddpg.Config, ddpg.ModelConfig)
class TD3(DeterministicModel):
    """Twin delayed DDPG, in a graph of its own.

    policy: a class from `stable_api.td3.policies` or its name; `policy_kwargs` are its arguments.
    env: an environment, its id, or a batch of one.
    learning_rate: Adam has this learning rate or schedule for the actor and the critics.
    action_noise: from `stable_api.common.noise`, added to actions from -1 to 1. Without it, nothing else explores.
    verbose, tensorboard_log, n_cpu_tf_sess, device: as for PPO2.
    """

    _algorithm, _policy_base, _stock_policies = "td3", TD3Policy, (FeedForwardPolicy,)
    _saved_settings = (
        *("buffer_size", "batch_size", "learning_starts", "train_freq", "gradient_steps", "policy_delay", "gamma"),
        *("tau", "target_policy_noise", "target_noise_clip", "learning_rate", "action_noise", "random_exploration"),
        *("bootstrap_time_limits", "verbose", "seed", "n_cpu_tf_sess", "num_timesteps"),
    )
    infos_names = ("qf1_loss", "qf2_loss")

    def __init__(
        self,
        policy: GivenPolicy,
        env: GivenEnv,
        gamma: float = 0.99,
        learning_rate: Schedule = 3e-4,
        buffer_size: int = 50_000,
        learning_starts: int = 100,
        train_freq: int = 100,
        gradient_steps: int = 100,
        batch_size: int = 128,
        tau: float = 0.005,
        policy_delay: int = 2,
        action_noise: ActionNoise | None = None,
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
        check_noises(self.action_noise)
        return ddpg.Config.of(
            self._settings(),
            {"learning_rate": "critic_lr"},
            critic_lr=lambda remaining: value_at(self.learning_rate, remaining),  # Callbacks adapt it.
        )

    def _build(self) -> None:
        common = (self.sess, self.observation_space, self.action_space)
        policy, target = (self.policy(*common, **self.policy_kwargs) for _ in range(2))
        model = self._model = ddpg.Model(
            networks_of(policy, "model", policy.processed_obs, policy.make_critics, "values_fn"),
            networks_of(target, "target", target.processed_obs, target.make_critics, "values_fn"),
            self._model_config(),
        )
        self.policy_tf, self.target_policy_tf = policy, target
        self.params = [variable for variable in model.sources if variable.trainable]
        self.processed_obs_ph, self.processed_next_obs_ph = policy.processed_obs, target.processed_obs
        self.policy_out, self.policy_loss, self.target_ops = model.policy, model.actor_loss, model.move_target
        self._name_the_parts(model)

    def _explorer(self) -> ddpg.Explorer:
        return ddpg.Explorer(
            self.sess, self._model, self._generator, self.action_noise, step=lambda obs: self.policy_tf.step(obs)
        )

    def _train_step(self, step: int, writer: Writer, learning_rate: float, update_policy: bool) -> tuple[float, ...]:
        """One step on a batch from the buffer. Returns the statistics in `infos_names`."""
        stats = self._train_once(step, writer, learning_rate, learning_rate, critics_only=not update_policy)
        return tuple(stats[name] for name in self.infos_names)

    def _overrides(self, writer: Writer) -> ddpg.Overrides:
        def train(step: int, learning_rate: float, _: float, with_actor: bool) -> dict[str, float]:
            stats = self._train_step(step, writer, learning_rate, with_actor)
            return dict(zip(self.infos_names, map(float, stats or ()), strict=False))

        return ddpg.Overrides(train=Override(train, lambda: is_replaced(self, "_train_step")))

    @takes_seed
    def learn(
        self,
        total_timesteps: float,
        callback: Callback = None,
        log_interval: int | None = 4,
        tb_log_name: str = "TD3",
        reset_num_timesteps: bool = True,
        replay_wrapper: Callable[[Any], Any] | None = None,
    ) -> Self:
        """Train for so many more steps, going on with the same replay buffer. `log_interval` is in episodes."""
        return self._learn(total_timesteps, callback, log_interval, tb_log_name, reset_num_timesteps, replay_wrapper)
