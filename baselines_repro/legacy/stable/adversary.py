"""GAIL's discriminator, made from two spaces."""

from types import SimpleNamespace
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.gail import adversary
from baselines_repro.legacy.stable.renaming import renamed

__all__ = ["TransitionClassifier"]


class TransitionClassifier(adversary.TransitionClassifier):
    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        hidden_size: int,
        entcoeff: float = 0.001,
        scope: str = "adversary",
        normalize: bool = True,
    ) -> None:
        self.scope, self.normalize = scope, normalize
        spaces = SimpleNamespace(observation_space=observation_space, action_space=action_space)
        super().__init__(spaces, hidden_size, entcoeff, scope=scope)

    get_reward = renamed(adversary.TransitionClassifier.get_reward, "self obs actions")

    def _logits(self, observations: Tensor, actions: Tensor) -> Tensor:
        if not self.normalize:
            vars(self).pop("obs_rms", None)
        return super()._logits(observations, actions)

    def build_graph(self, obs_ph: Tensor, acs_ph: Tensor, reuse: bool = False) -> Tensor:
        """The logits for other inputs. The variables exist by now, so `reuse` must be true."""
        with tf.variable_scope(self.scope, reuse=reuse):
            return self._logits(obs_ph, acs_ph)
