"""Stable Baselines' DQN: its arguments and attributes, translated for the core."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Env
from numpy.typing import ArrayLike
from tensorflow import Tensor

from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.acting.sampling import noise_generator
from baselines_repro.core.algorithms import dqn
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import launched_rank
from baselines_repro.core.masks import has_mask, with_given_mask
from baselines_repro.core.nests import Nest
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.runtime.session import building
from baselines_repro.core.saved.policy import SavedPolicy
from baselines_repro.core.schedules import Schedule, StepSchedule, value_at
from baselines_repro.core.settings import described_by
from baselines_repro.core.spaces import as_batch
from baselines_repro.deepq.act_wrapper import ActWrapper
from baselines_repro.stable_api.common.buffers import PrioritizedReplayBuffer, ReplayBuffer
from baselines_repro.stable_api.common.callbacks import Callback
from baselines_repro.stable_api.common.misc_util import SetVerbosity
from baselines_repro.stable_api.common.off_policy_model import ModelMemory, OffPolicyRLModel
from baselines_repro.stable_api.common.own_models import takes_seed
from baselines_repro.stable_api.common.tensorboard import TensorboardWriter
from baselines_repro.stable_api.deepq.networks import build_actor, summarize
from baselines_repro.stable_api.deepq.policies import DQNPolicy, FeedForwardPolicy, _ByQValues

__all__ = ["DQN"]

_RENAMED = {"learning_rate": "lr"}


class _CurrentExploration(StepSchedule):
    """Follows the model's `exploration`, which callbacks replace."""

    def __init__(self, model: "DQN") -> None:
        self._model = model

    def value(self, t: float) -> float:
        return self._model.exploration.value(t)


@described_by(dqn.Config, **_RENAMED)
class DQN(OffPolicyRLModel):
    """Deep Q-learning in a graph of its own.

    policy: a class from `stable_api.deepq.policies` or its name; `policy_kwargs` are its arguments, such as `dueling`.
    env: an environment, its id, or a batch of one.
    keep_replay: go on with `replay_buffer` in the next `learn`. Stable Baselines began each with an empty one.
    verbose, tensorboard_log, n_cpu_tf_sess, device: as for PPO2.
    """

    _algorithm, _policy_base, _stock_policies = "deepq", DQNPolicy, (FeedForwardPolicy,)
    _saved_settings = (
        *("buffer_size", "batch_size", "learning_starts", "train_freq", "target_network_update_freq"),
        *("prioritized_replay", "prioritized_replay_alpha", "prioritized_replay_beta0", "prioritized_replay_eps"),
        *("sample_last_slot", "bootstrap_time_limits"),
        *("gamma", "learning_rate", "double_q", "param_noise", "prioritized_replay_beta_iters", "keep_replay"),
        *("exploration_fraction", "exploration_final_eps", "exploration_initial_eps"),
        *("verbose", "seed", "n_cpu_tf_sess", "num_timesteps"),
    )

    @originals.switches
    def __init__(
        self,
        policy: str | type[DQNPolicy],
        env: str | Env | VecEnv | None,
        gamma: float = 0.99,
        learning_rate: Schedule = 5e-4,
        buffer_size: int = 50_000,
        exploration_fraction: float = 0.1,
        exploration_final_eps: float = 0.02,
        exploration_initial_eps: float = 1.0,
        train_freq: int = 1,
        batch_size: int = 32,
        double_q: bool = True,
        learning_starts: int = 1000,
        target_network_update_freq: int = 500,
        prioritized_replay: bool = False,
        prioritized_replay_alpha: float = 0.6,
        prioritized_replay_beta0: float = 0.4,
        prioritized_replay_beta_iters: float | None = None,
        prioritized_replay_eps: float = 1e-6,
        param_noise: bool = False,
        n_cpu_tf_sess: int | None = None,
        verbose: int = 0,
        tensorboard_log: str | None = None,
        _init_setup_model: bool = True,
        policy_kwargs: Mapping[str, Any] | None = None,
        full_tensorboard_log: bool = False,
        seed: int | None = None,
        *,
        keep_replay: bool = True,
        sample_last_slot: bool = True,
        bootstrap_time_limits: bool = False,
        compile_updates: bool | None = None,
        device: str = "auto",
    ) -> None:
        self.gamma, self.learning_rate, self.double_q, self.param_noise = gamma, learning_rate, double_q, param_noise
        self.buffer_size, self.batch_size, self.keep_replay = buffer_size, batch_size, keep_replay
        self.exploration_fraction, self.exploration_final_eps = exploration_fraction, exploration_final_eps
        self.exploration_initial_eps, self.learning_starts = exploration_initial_eps, learning_starts
        self.train_freq, self.target_network_update_freq = train_freq, target_network_update_freq
        self.prioritized_replay, self.prioritized_replay_alpha = prioritized_replay, prioritized_replay_alpha
        self.prioritized_replay_beta0, self.prioritized_replay_eps = prioritized_replay_beta0, prioritized_replay_eps
        self.prioritized_replay_beta_iters, self.sample_last_slot = prioritized_replay_beta_iters, sample_last_slot
        self.tensorboard_log, self.full_tensorboard_log = tensorboard_log, full_tensorboard_log
        self.bootstrap_time_limits, self.compile_updates, self.device = bootstrap_time_limits, compile_updates, device
        self.step_model: Any = None
        self.exploration: Any = None
        self._learner: Any = None
        super().__init__(
            policy, env, verbose=verbose, policy_kwargs=policy_kwargs, seed=seed, n_cpu_tf_sess=n_cpu_tf_sess
        )
        if _init_setup_model and env is not None:
            self.setup_model()

    def _config(self) -> dqn.Config:
        given = {name: getattr(self, name) for name in (*self._saved_settings, "compile_updates")}
        return dqn.Config.of(given, _RENAMED, counts_from_one=True, waits_for_full_batch=True)

    def _structure(self) -> tuple:
        return self.double_q, self.param_noise

    def set_random_seed(self, seed: int | None) -> None:
        super().set_random_seed(seed)
        if seed is not None and self._learner:
            self._learner.actor.generator = noise_generator(launched_rank())

    def setup_model(self) -> None:
        if not (isinstance(self.policy, type) and issubclass(self.policy, DQNPolicy)):
            raise UsageError(f"DQN's policy is one from stable_api.deepq.policies or its name, not {self.policy!r}.")
        config = self._config()
        self._open_session()
        self._built_for = self._structure()
        with building(self.sess), tf.variable_scope("deepq"):
            self.set_random_seed(self.seed)
            policy = functools.partial(self.policy, **self.policy_kwargs)
            actor, self.step_model = build_actor(
                policy, self.observation_space, self.action_space, self.sess, self.param_noise
            )
            self._learner = dqn.build_reusable_model(config, actor)
            self.params, self.summary = tf.trainable_variables(), summarize(self._learner, self.full_tensorboard_log)
        actor.env_description = self._env_description
        self._learner.initialize()
        self.act, self.update_target = ActWrapper(actor), self._learner.update_target
        self.proba_step = self.step_model.proba_step

    def _train_step(
        self,
        obs_t: Nest,
        action: ArrayLike,
        reward: ArrayLike,
        obs_tp1: Nest,
        _: Nest,
        done: ArrayLike,
        weight: ArrayLike,
        sess: tf.Session | None = None,
    ) -> tuple[None, np.ndarray]:
        """One step on a batch. As in the original, the next observations come twice and the errors are second."""
        scalars, feed = self._learner.scalars, self._learner.feed(obs_t, action, reward, obs_tp1, done, weight)
        feed |= {scalars["lr"]: value_at(self.learning_rate, self._remaining()), scalars["gamma"]: self.gamma}
        return None, self._learner.step.run(sess or self.sess, feed)[0]

    def _remaining(self) -> float:
        first, last = getattr(self, "_span", (0, np.inf))
        return 1 - max(self.num_timesteps - 1 - first, 0) / (last - first)

    @takes_seed
    def learn(
        self,
        total_timesteps: float,
        callback: Callback = None,
        log_interval: int | None = 100,
        tb_log_name: str = "DQN",
        reset_num_timesteps: bool = True,
        replay_wrapper: Callable[[Any], Any] | None = None,
    ) -> Self:
        """Train for so many more steps. `log_interval` is in episodes."""
        steps = int(check.nonnegative("total_timesteps", total_timesteps))
        config, log_interval = self._config(), check.period("log_interval", log_interval)
        self._begin_learning(reset_num_timesteps)
        self.exploration = config.epsilon(steps)
        self._renew_replay(config)
        if replay_wrapper is not None:
            self.replay_buffer = replay_wrapper(self.replay_buffer)
        self._learner.actor.env_description = self._env_description
        self._span = self.num_timesteps, self.num_timesteps + max(steps, 1)

        def own_train(*batch: Any) -> np.ndarray:
            obs_t, action, reward, obs_tp1, done, weight = batch
            return self._train_step(obs_t, action, reward, obs_tp1, obs_tp1, done, weight, sess=self.sess)[1]

        overrides = dqn.Overrides(
            train=Override(own_train, lambda: is_replaced(self, "_train_step")),
            memory=ModelMemory(self),
            exploration=_CurrentExploration(self),
            lr=lambda remaining: value_at(self.learning_rate, remaining),
        )
        agent = dqn.Agent(config, self._learner, self._venv, steps, overrides, self.num_timesteps)
        tensorboard = TensorboardWriter(self.graph, self.tensorboard_log, tb_log_name, reset_num_timesteps)
        with SetVerbosity(self.verbose), tensorboard as writer:
            agent.plan(steps)
            log = [dqn.log_every(agent, log_interval)] if self.verbose and log_interval else []
            self._run(agent, steps, log, callback, lambda: agent.feed, writer=writer, log_interval=log_interval)
        return self

    def _renew_replay(self, config: dqn.Config) -> None:
        old = self.replay_buffer if check.switch("keep_replay", self.keep_replay) else None
        new = config.make_buffer(ReplayBuffer, PrioritizedReplayBuffer)
        is_stock_buffer = type(old) in (ReplayBuffer, PrioritizedReplayBuffer)
        if old is None or (is_stock_buffer and (type(old), old.buffer_size) != (type(new), config.buffer_size)):
            self.replay_buffer = new
            for step in old.storage if old else ():
                new.add(*step)

    def predict(
        self,
        observation: Nest,
        state: np.ndarray | None = None,
        mask: ArrayLike | None = None,
        deterministic: bool = True,
        *,
        action_masks: ArrayLike | None = None,
    ) -> tuple[np.ndarray, None]:
        """`(actions, None)` for one observation or a batch. Unless `deterministic`, by the Q-values' softmax.

        `action_masks` is for a task whose observations do not hold its mask.
        """
        batch, single = self._as_batch(observation, action_masks)
        actions = self._honouring_masks("step")(batch, deterministic=deterministic)[0]
        return actions[0] if single else actions, None

    def action_probability(
        self,
        observation: Nest,
        state: np.ndarray | None = None,
        mask: ArrayLike | None = None,
        actions: ArrayLike | None = None,
        logp: bool = False,
        *,
        action_masks: ArrayLike | None = None,
    ) -> np.ndarray:
        """The softmax of the Q-values; or with `actions`, theirs as a column, and with `logp` its logarithm."""
        if logp and actions is None:
            raise UsageError("logp=True asks for the logarithm of the probability of `actions`, so pass those.")
        batch, single = self._as_batch(observation, action_masks)
        chances = self._honouring_masks("proba_step")(batch, state, mask)
        if actions is not None:
            if np.size(actions) != len(chances):
                raise UsageError(f"{len(chances)} observations need as many actions, not {np.size(actions)}.")
            chances = np.take_along_axis(chances, np.reshape(actions, (-1, 1)) - self.action_space.start, axis=1)
        with np.errstate(divide="ignore"):  # An illegal action has no chance.
            chances = np.log(chances) if logp else chances
        return chances[0] if single else chances

    def _as_batch(self, observation: Nest, action_masks: ArrayLike | None) -> tuple[Nest, bool]:
        self._refuse_if_unbuilt()
        return as_batch(self.observation_space, with_given_mask(self.observation_space, observation, action_masks))

    def _honouring_masks(self, method: str) -> Callable[..., Any]:
        """The policy's method, unless there is a mask, of which a subclass's own knows nothing."""
        if has_mask(self.observation_space):
            return functools.partial(getattr(_ByQValues, method), self.step_model)
        return getattr(self.step_model, method)

    def _get_pretrain_placeholders(self) -> tuple[Tensor, Tensor]:
        return self.step_model.obs_ph, self.step_model.q_values

    def _describe_policy(self) -> tuple[dict[str, Any], dict[str, Any] | None]:
        stock = self.step_model._stock_description() if isinstance(self.step_model, FeedForwardPolicy) else None
        return self._learner.actor.describe_acting(), stock

    def _act_from_file(self, contents: dict[str, Any]) -> None:
        forward = SavedPolicy(contents)._policy.forward
        self._file_without_policy, self.step_model = contents, _ByQValues()
        self.step_model.ac_space = self.action_space
        self.step_model._evaluate = lambda obs: forward(obs, None, None).head
