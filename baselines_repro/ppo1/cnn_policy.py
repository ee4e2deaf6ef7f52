"""PPO1's convolutional policy."""

from typing import Any

import tensorflow.compat.v1 as tf

from baselines_repro.core import settings as check
from baselines_repro.core.networks import layers
from baselines_repro.core.networks.trunks import NATURE_CONVOLUTIONS
from baselines_repro.ppo1.base_policy import BasePolicy, dense

__all__ = ["CnnPolicy"]

# The convolutions, as (filters, size, stride), and the width of the layer after them.
_KINDS = {"large": (NATURE_CONVOLUTIONS, 512), "small": (((16, 8, 4), (32, 4, 2)), 256)}


class CnnPolicy(BasePolicy):
    """One network for policy and value: that of Mnih et al. 2015 if `kind` is "large", or of 2013 if "small"."""

    def __init__(self, name: str, ob_space: Any, ac_space: Any, kind: str = "large", reuse: bool = False) -> None:
        convolutions, width = _KINDS[check.one_of("kind", kind, _KINDS)]
        with self._building(name, reuse, ob_space, ac_space):
            x = tf.cast(self.X, tf.float32) / 255.0
            for index, (filters, size, stride) in enumerate(convolutions, 1):
                layers.check_images(x, [size, size])
                kernel = tf.get_variable(f"l{index}/W", [size, size, x.shape[-1], filters])
                bias = layers.constant_variable(f"l{index}/b", [1, 1, 1, filters])
                x = tf.nn.relu(tf.nn.conv2d(x, kernel, stride, "VALID") + bias)
            x = tf.nn.relu(dense(layers.flatten(x), "lin", width, 1.0))
            self.pd = self.pdtype.pdfromflat(dense(x, "logits", self.pdtype.param_shape()[0], 0.01))
            self.vf = dense(x, "value", 1, 1.0)[:, 0]
