"""Internal: what the classes DDPG and TD3 share."""

import dataclasses
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.algorithms import ddpg
from baselines_repro.core.nests import Nest
from baselines_repro.core.networks.inputs import TensorNest
from baselines_repro.stable_api.common.continuous_model import ContinuousModel
from baselines_repro.stable_api.common.continuous_policies import FeedForward
from baselines_repro.stable_api.common.off_policy_model import ModelMemory
from baselines_repro.stable_api.common.tensorboard import Writer


def networks_of(
    policy: Any, scope: str, inputs: TensorNest, critics: Callable[..., Tensor], critic_scope: str
) -> ddpg.Networks:
    """A policy's `make_actor`, and its method that makes the `critics`, on these inputs and under this scope."""
    again: dict[str, bool] = {}

    def make_actor(_: TensorNest) -> Tensor:
        with tf.variable_scope(scope):
            return policy.make_actor(inputs)

    def make_critics(_: TensorNest, actions: Tensor) -> list[Tensor]:
        with tf.variable_scope(scope, reuse=tf.AUTO_REUSE):
            values = critics(inputs, actions, **again)
        again["reuse"] = True
        return [tf.reshape(own, [-1, 1]) for own in tf.nest.flatten(values)]

    return ddpg.Networks(policy.obs_ph, make_actor, make_critics, f"{scope}/pi", f"{scope}/{critic_scope}")


class DeterministicModel(ContinuousModel):
    """The constructor and `learn` check `_config`. `load` checks only `_model_config`, since a file may only act."""

    batch_size: int
    _no_probability = "Its policy is deterministic, so use predict."

    @abstractmethod
    def _config(self) -> ddpg.Config: ...

    @abstractmethod
    def _explorer(self) -> ddpg.Explorer:
        """With the noise as it is now."""

    @abstractmethod
    def _overrides(self, writer: Writer) -> ddpg.Overrides: ...

    def _model_config(self) -> ddpg.ModelConfig:
        return ddpg.ModelConfig.of(self._settings(), {"enable_popart": "popart"})

    def _structure(self) -> tuple:
        """`gamma` and `tau` are fed, so a change to them keeps the optimisers."""
        return (dataclasses.replace(self._model_config(), gamma=0, tau=0),)

    def setup_model(self) -> None:
        super().setup_model()
        self._explorer().perturb()

    def _name_the_parts(self, model: ddpg.Model) -> None:
        """The attributes that users' own code feeds and fetches. `params` must be set first."""
        self.observations_ph, self.next_observations_ph = model.before, model.after
        self.deterministic_action = model.policy
        self.target_params = [variable for variable in model.copies if variable.trainable]
        self._summarize(model.stats)

    def _agent(self, writer: Writer) -> ddpg.Agent:
        self._model.config = self._model_config()
        parts = self._config(), self._venv, ModelMemory(self), self._explorer(), self._everything()
        return ddpg.Agent(*parts, self._overrides(writer), self.num_timesteps)

    def _train_once(
        self, step: int, writer: Writer, actor_lr: float, critic_lr: float, **choices: Any
    ) -> dict[str, float]:
        feed = self._model.feed(ModelMemory(self).sample(self.batch_size), self._generator)
        if writer is not None and self.summary is not None:
            writer.add_summary(self.sess.run(self.summary, feed), step)
        return self._model.train(self.sess, feed, actor_lr, critic_lr, **choices)

    def _act(self, observations: Nest, deterministic: bool) -> np.ndarray:
        return self._explorer().act(observations, noisy=not deterministic)

    def _describe_policy(self) -> tuple[dict[str, Any], dict[str, Any] | None]:
        stock = self.policy_tf._stock_description() if isinstance(self.policy_tf, FeedForward) else None
        return self._explorer().describe(self._weights(), self.action_space), stock
