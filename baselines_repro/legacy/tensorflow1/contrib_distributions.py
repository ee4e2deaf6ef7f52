"""The one distribution of tf.contrib's that policies used and tf.distributions lacks."""

from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor


class MultivariateNormalDiag(tf.distributions.Normal):
    """Independent normals along the last axis, which together are one event."""

    def __init__(
        self, loc: Any = None, scale_diag: Any = None, *, name: str = "MultivariateNormalDiag", **options: Any
    ) -> None:
        loc = tf.zeros_like(scale_diag) if loc is None else loc
        self._parts = tf.distributions.Normal(loc, tf.ones_like(loc) if scale_diag is None else scale_diag, **options)
        super().__init__(self._parts.loc, self._parts.scale, name=name, **options)

    def _batch_shape(self) -> Any:
        return self._parts.batch_shape[:-1]

    def _batch_shape_tensor(self) -> Tensor:
        return self._parts.batch_shape_tensor()[:-1]

    def _event_shape(self) -> Any:
        return self._parts.batch_shape[-1:]

    def _event_shape_tensor(self) -> Tensor:
        return self._parts.batch_shape_tensor()[-1:]

    def _sample_n(self, n: Tensor, seed: int | None = None) -> Tensor:
        return self._parts.sample(n, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        return tf.reduce_sum(self._parts.log_prob(x), -1)

    def _entropy(self) -> Tensor:
        return tf.reduce_sum(self._parts.entropy(), -1)


@tf.distributions.RegisterKL(MultivariateNormalDiag, MultivariateNormalDiag)
def _divergence(p: MultivariateNormalDiag, q: MultivariateNormalDiag, name: str | None = None) -> Tensor:
    return tf.reduce_sum(p._parts.kl_divergence(q._parts), -1, name=name)
