"""PPO1's dense policy."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Space, spaces
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.acting.dense import INPUT_LIMIT
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import is_nested
from baselines_repro.core.networks.bounded import BoundedPdType
from baselines_repro.core.networks.distributions import DiagGaussianPd
from baselines_repro.core.networks.encoders import Encoders, encode_parts
from baselines_repro.core.networks.inputs import TensorNest, encode_observation
from baselines_repro.core.networks.layers import constant_variable
from baselines_repro.core.runtime.running_sums import RunningMeanStd
from baselines_repro.ppo1.base_policy import BasePolicy, dense

__all__ = ["MlpPolicy"]


class MlpPolicy(BasePolicy):
    """Separate tanh networks for the value and the policy, on observations that it standardises by `ob_rms`.

    `hid_size` is one width for `num_hid_layers` layers, or a list of widths. With `gaussian_fixed_var`, the spread of
    a Gaussian does not depend on the observation. `encoders` are for the parts of a Dict or Tuple, and
    `distribution` is as in `build_policy`.
    """

    def __init__(
        self,
        name: str,
        ob_space: Space,
        ac_space: Space,
        hid_size: int | Sequence[int] = 64,
        num_hid_layers: int | None = None,
        gaussian_fixed_var: bool = True,
        reuse: bool = False,
        encoders: Encoders = None,
        distribution: str | None = None,
    ) -> None:
        widths, self._encoders = _widths(hid_size, num_hid_layers), encoders
        with self._building(name, reuse, ob_space, ac_space, distribution):
            observation_space, action_space = self._spaces
            x: Any = encode_observation(observation_space, self.X)
            if isinstance(observation_space, spaces.Box):
                with tf.variable_scope("obfilter"):
                    self.ob_rms = RunningMeanStd(shape=observation_space.shape)
                x = tf.clip_by_value((x - self.ob_rms.mean) / self.ob_rms.std, -INPUT_LIMIT, INPUT_LIMIT)
            self.vf = self._tower("vf", x, widths, 1, 1.0)[:, 0]
            check.switch("gaussian_fixed_var", gaussian_fixed_var)
            if isinstance(self.pdtype, BoundedPdType):
                self.pd, _ = self.pdtype.pdfromlatent(self._hidden("pol", x, widths), init_scale=0.01)
            elif gaussian_fixed_var and isinstance(action_space, spaces.Box):
                mean = self._tower("pol", x, widths, action_space.low.size, 0.01)
                self.pd = DiagGaussianPd.around(mean, constant_variable(self._logstd_name, [1, action_space.low.size]))
            else:
                flat = self._tower("pol", x, widths, self.pdtype.param_shape()[0], 0.01)
                self.pd = self.pdtype.pdfromflat(flat)

    # How variables are named, which GAIL's copy of this policy did differently.
    _separator, _variable_names, _logstd_name = "/", ("kernel", "bias"), "pol/logstd"

    def _tower(self, name: str, x: TensorNest, widths: Sequence[int], outputs: int, last_length: float) -> Tensor:
        features = self._hidden(name, x, widths)
        return dense(features, f"{name}{self._separator}final", outputs, last_length, self._variable_names)

    def _hidden(self, name: str, x: TensorNest, widths: Sequence[int]) -> Tensor:
        with tf.variable_scope(name) if is_nested(x) else contextlib.nullcontext():
            hidden = encode_parts(x, self._encoders)
        for index, width in enumerate(widths, 1):
            hidden = tf.tanh(dense(hidden, f"{name}{self._separator}fc{index}", width, 1.0, self._variable_names))
        return hidden


def _widths(hid_size: Any, layers: int | None) -> list[int]:
    if not np.ndim(hid_size):
        return [check.count("hid_size", hid_size)] * check.count("num_hid_layers", 2 if layers is None else layers, 0)
    if layers not in (None, len(hid_size)):
        raise UsageError(f"hid_size lists {len(hid_size)} layers, but num_hid_layers is {layers}. Leave that out.")
    return check.widths("hid_size", hid_size)
