"""PPO1's convolutional policy."""

import functools
from collections.abc import Sequence

import tensorflow.compat.v1 as tf
from gymnasium import Space
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.networks import layers, trunks
from baselines_repro.core.networks.bounded import BoundedPdType
from baselines_repro.core.networks.encoders import Encoders, joint_features, refuse_encoders
from baselines_repro.core.networks.inputs import encode_observation
from baselines_repro.ppo1.base_policy import BasePolicy, dense

__all__ = ["CnnPolicy"]

# The convolutions, as (filters, size, stride), and the width of the layer after them.
_KINDS = {"large": (trunks.NATURE_CONVOLUTIONS, 512), "small": (((16, 8, 4), (32, 4, 2)), 256)}


class CnnPolicy(BasePolicy):
    """One network for policy and value: that of Mnih et al. 2015 if `kind` is "large", or of 2013 if "small".

    `encoders` are for the parts of a Dict or Tuple, and `distribution` is as in `build_policy`.
    """

    def __init__(
        self,
        name: str,
        ob_space: Space,
        ac_space: Space,
        kind: str = "large",
        reuse: bool = False,
        encoders: Encoders = None,
        distribution: str | None = None,
    ) -> None:
        kind = check.one_of("kind", kind, _KINDS)
        convolutions, width = _KINDS[kind]
        with self._building(name, reuse, ob_space, ac_space, distribution):
            x = encode_observation(ob_space, self.X)
            if isinstance(x, dict | tuple):
                small = functools.partial(trunks.conv_trunk, convolutions=convolutions, width=width)
                x = joint_features(x, encoders, trunks.fitted_trunk if kind == "large" else small)
            else:
                refuse_encoders(encoders)
                x = _features(x / 255.0, convolutions, width)
            if isinstance(self.pdtype, BoundedPdType):
                self.pd, _ = self.pdtype.pdfromlatent(x, init_scale=0.01)
            else:
                self.pd = self.pdtype.pdfromflat(dense(x, "logits", self.pdtype.param_shape()[0], 0.01))
            self.vf = dense(x, "value", 1, 1.0)[:, 0]


def _features(x: Tensor, convolutions: Sequence[Sequence[int]], width: int) -> Tensor:
    for index, (filters, size, stride) in enumerate(convolutions, 1):
        layers.check_images(x, [size, size])
        kernel = tf.get_variable(f"l{index}/W", [size, size, x.shape[-1], filters])
        bias = layers.constant_variable(f"l{index}/b", [1, 1, 1, filters])
        x = tf.nn.relu(tf.nn.conv2d(x, kernel, stride, "VALID") + bias)
    return tf.nn.relu(dense(layers.flatten(x), "lin", width, 1.0))
