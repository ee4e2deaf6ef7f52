"""Internal: what SAC, DDPG and TD3 share, which is a policy with actions from -1 to 1 and a plain replay buffer."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import tensorflow.compat.v1 as tf
from numpy.typing import ArrayLike
from tensorflow import Tensor, Variable

from baselines_repro import logger
from baselines_repro.core import settings as check
from baselines_repro.core.acting.choices import Squashed
from baselines_repro.core.acting.noise import ActionNoise
from baselines_repro.core.acting.policy import for_env
from baselines_repro.core.acting.sampling import noise_generator
from baselines_repro.core.agents import continuous
from baselines_repro.core.agents.off_policy import EveryEpisodes, announce
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import launched_rank
from baselines_repro.core.nests import Nest
from baselines_repro.core.runtime.session import building
from baselines_repro.core.runtime.weights import Weights
from baselines_repro.core.saved.policy import SavedPolicy
from baselines_repro.core.spaces import as_batch
from baselines_repro.core.training.loop import Hook, Loop
from baselines_repro.stable_api.common.base_model import GivenEnv, GivenPolicy
from baselines_repro.stable_api.common.buffers import ReplayBuffer
from baselines_repro.stable_api.common.callbacks import Callback
from baselines_repro.stable_api.common.misc_util import SetVerbosity
from baselines_repro.stable_api.common.off_policy_model import OffPolicyRLModel
from baselines_repro.stable_api.common.tensorboard import TensorboardWriter, Writer


class ContinuousModel(OffPolicyRLModel):
    policy_tf: Any = None
    target_params: Any = None
    deterministic_action: Any = None
    action_noise: ActionNoise | None
    buffer_size: int
    tensorboard_log: str | None
    full_tensorboard_log: bool
    _model: Any = None  # The algorithm's own Model, unless the user built the whole graph.
    _from_file: Any = None
    _no_probability: str  # what to use instead

    def __init__(
        self, policy: GivenPolicy, env: GivenEnv, verbose: int, _init_setup_model: bool, **settings: Any
    ) -> None:
        self._generator = noise_generator(launched_rank())
        super().__init__(policy, env, verbose=verbose, **settings)
        if _init_setup_model and env is not None:
            self.setup_model()

    def set_random_seed(self, seed: int | None) -> None:
        super().set_random_seed(seed)
        if seed is not None:
            self._generator.bit_generator.state = noise_generator(launched_rank()).bit_generator.state

    @abstractmethod
    def _config(self) -> continuous.Config: ...

    @abstractmethod
    def _build(self) -> None:
        """Make the policies and `_model`, and name their parts."""

    @abstractmethod
    def _agent(self, writer: Writer) -> continuous.Agent: ...

    @abstractmethod
    def _act(self, observations: Nest, deterministic: bool) -> np.ndarray:
        """A batch of actions from -1 to 1."""

    def setup_model(self) -> None:
        if not (isinstance(self.policy, type) and issubclass(self.policy, self._policy_base)):
            raise UsageError(
                f"{self._algorithm.upper()}'s policy is one from stable_api.{self._algorithm}.policies or its name, "
                f"not {self.policy!r}."
            )
        structure, buffer_size = self._structure(), check.count("buffer_size", self.buffer_size)
        self._open_session()
        with building(self.sess):
            self.set_random_seed(self.seed)
            self._build()
        model, self._built_for = self._model, structure
        self.actions_ph, self.rewards_ph, self.terminals_ph = model.actions, model.rewards, model.dones
        self._everything().initialize()
        self.sess.run(model.copy_to_target)
        self._new_replay(buffer_size)

    def _summarize(self, scalars: Mapping[str, Tensor]) -> None:
        for name, tensor in scalars.items():
            tf.summary.scalar(f"loss/{name}", tensor)
        for variable in self.params if self.full_tensorboard_log else ():
            tf.summary.histogram(f"histograms/{variable.op.name}", variable)
        self.summary = tf.summary.merge_all()

    def _everything(self) -> Weights:
        return Weights(self.sess, self._own_variables())

    def _new_replay(self, size: int) -> None:
        self.replay_buffer, self._built_buffer_size = ReplayBuffer(size), size

    def _learn(
        self,
        total_timesteps: float,
        callback: Callback,
        log_interval: int | None,
        tb_log_name: str,
        reset_num_timesteps: bool,
        replay_wrapper: Callable[[Any], Any] | None,
    ) -> Self:
        size, steps = self._config().buffer_size, int(check.number("total_timesteps", total_timesteps, 0))
        log_interval = check.period("log_interval", log_interval)
        if getattr(self, "_built_buffer_size", size) != size:
            stored = self.replay_buffer.storage
            self._new_replay(size)
            for step in stored:
                self.replay_buffer.add(*step)
        self._begin_learning(reset_num_timesteps)
        if replay_wrapper is not None:
            self.replay_buffer = replay_wrapper(self.replay_buffer)
        tensorboard = TensorboardWriter(self.graph, self.tensorboard_log, tb_log_name, reset_num_timesteps)
        with SetVerbosity(self.verbose), tensorboard as writer:
            agent = self._agent(writer)
            hooks = self._hooks(agent, log_interval)
            announce(agent.plan(steps), agent.ranks)
            self._run(agent, steps, hooks, callback, lambda: dict(agent.feed), writer=writer, log_interval=log_interval)
        return self

    def _hooks(self, agent: continuous.Agent, log_interval: int | None) -> list[Hook]:
        def log(loop: Loop) -> None:
            agent.log_returns()
            if loop.env_runner.episodes:
                logger.logkvs(
                    {"ep_rewmean": loop.env_runner.recent_mean("r"), "eplenmean": loop.env_runner.recent_mean("l")}
                )
            logger.logkvs({"episodes": agent.episodes, "n_updates": agent.training_steps})
            logger.logkvs({"total timesteps": agent.steps, "fps": int(loop.updates / loop.elapsed)})
            logger.logkvs({"time_elapsed": int(loop.elapsed), **agent.stats})
            if agent.learning_rate is not None:
                logger.logkv("current_lr", agent.learning_rate)
            logger.dumpkvs()

        return [EveryEpisodes(agent, log_interval, log)] if self.verbose and log_interval else []

    def predict(
        self, observation: Nest, state: object = None, mask: object = None, deterministic: bool = True
    ) -> tuple[np.ndarray, None]:
        """`(actions, None)` for one observation or a batch, in the task's own units."""
        if self._from_file:
            return self._from_file.predict(observation, deterministic=deterministic)
        self._refuse_if_unbuilt()
        batch, single = as_batch(self.observation_space, observation)
        actions = np.asarray(self._act(batch, deterministic))
        stretched = Squashed(self.action_space).stretch(actions.reshape(len(actions), -1))
        return for_env(stretched, self.action_space, single), None

    def action_probability(
        self,
        observation: Nest,
        state: object = None,
        mask: object = None,
        actions: ArrayLike | None = None,
        logp: bool = False,
    ) -> None:
        """The original had no answer either."""
        message = f"{self._algorithm.upper()} has no action_probability. {self._no_probability}"
        if actions is not None:
            raise UsageError(message)
        warnings.warn(message, stacklevel=2)

    def get_parameter_list(self) -> list[Variable]:
        return [*self.params, *self.target_params]

    def _get_pretrain_placeholders(self) -> tuple[Tensor, Tensor]:
        low, high = (bound.ravel().astype(np.float32) for bound in (self.action_space.low, self.action_space.high))
        with building(self.sess):
            return self.policy_tf.obs_ph, self.deterministic_action * ((high - low) / 2) + (high + low) / 2

    def _act_from_file(self, contents: dict[str, Any]) -> None:
        self._file_without_policy, self._from_file = contents, SavedPolicy(contents, self.seed)._policy
