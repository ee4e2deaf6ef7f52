"""Internal: what SAC, DDPG and TD3 share, which is a policy with actions from -1 to 1 and a plain replay buffer."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro import logger
from baselines_repro.core.acting.choices import Squashed
from baselines_repro.core.acting.policy import for_env
from baselines_repro.core.acting.sampling import noise_generator
from baselines_repro.core.agents import continuous
from baselines_repro.core.agents.off_policy import EveryEpisodes
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import launched_rank
from baselines_repro.core.nests import Nest
from baselines_repro.core.runtime.session import building
from baselines_repro.core.runtime.weights import Weights
from baselines_repro.core.saved.policy import SavedPolicy
from baselines_repro.core.spaces import as_batch
from baselines_repro.core.training.loop import Hook, Loop
from baselines_repro.stable_api.common.buffers import ReplayBuffer
from baselines_repro.stable_api.common.off_policy_model import OffPolicyRLModel


class ContinuousModel(OffPolicyRLModel):
    policy_tf: Any = None
    target_params: Any = None
    deterministic_action: Tensor = None
    full_tensorboard_log: bool
    _graph: Any = None
    _from_file: Any = None
    _no_probability: str  # what to use instead

    def __init__(self, policy: Any, env: Any, verbose: int, _init_setup_model: bool, **settings: Any) -> None:
        self._generator = noise_generator(launched_rank())
        super().__init__(policy, env, verbose=verbose, **settings)
        if _init_setup_model and env is not None:
            self.setup_model()

    def set_random_seed(self, seed: int | None) -> None:
        super().set_random_seed(seed)
        if seed is not None:
            self._generator.bit_generator.state = noise_generator(launched_rank()).bit_generator.state

    def _check_policy(self) -> None:
        if not (isinstance(self.policy, type) and issubclass(self.policy, self._policy_base)):
            raise UsageError(
                f"{self._algorithm.upper()}'s policy is one from stable_api.{self._algorithm}.policies or its name, "
                f"not {self.policy!r}."
            )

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

    def _prepare(self, size: int, reset_num_timesteps: bool, replay_wrapper: Callable[[Any], Any] | None) -> None:
        """For a `learn`, which goes on with the steps in the replay buffer."""
        if getattr(self, "_built_buffer_size", size) != size:
            steps = self.replay_buffer.storage
            self._new_replay(size)
            for step in steps:
                self.replay_buffer.add(*step)
        self._begin_learning(reset_num_timesteps)
        if replay_wrapper is not None:
            self.replay_buffer = replay_wrapper(self.replay_buffer)

    def _log_by_episodes(self, agent: continuous.Agent, interval: int | None) -> list[Hook]:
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

        return [EveryEpisodes(agent, interval, log)] if self.verbose and interval else []

    @abstractmethod
    def _act(self, observations: Nest, deterministic: bool) -> np.ndarray:
        """A batch of actions from -1 to 1."""

    def predict(
        self, observation: Nest, state: Any = None, mask: Any = None, deterministic: bool = True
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
        self, observation: Nest, state: Any = None, mask: Any = None, actions: Any = None, logp: bool = False
    ) -> None:
        """The original had no answer either."""
        message = f"{self._algorithm.upper()} has no action_probability. {self._no_probability}"
        if actions is not None:
            raise UsageError(message)
        warnings.warn(message, stacklevel=2)

    def get_parameter_list(self) -> list[Any]:
        return [*self.params, *self.target_params]

    def _get_pretrain_placeholders(self) -> tuple[Any, Any]:
        low, high = (bound.ravel().astype(np.float32) for bound in (self.action_space.low, self.action_space.high))
        with building(self.sess):
            return self.policy_tf.obs_ph, self.deterministic_action * ((high - low) / 2) + (high + low) / 2

    def _act_from_file(self, contents: dict[str, Any]) -> None:
        self._file_without_policy, self._from_file = contents, SavedPolicy(contents, self.seed)._policy
