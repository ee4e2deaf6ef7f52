"""The distributions of tf.contrib's that policies used and tf.distributions lacks.

TensorFlow Probability's cannot stand in: they do not mix with those of tf.distributions, and have changed since.
"""

import math
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor
from tensorflow.python.ops.distributions.util import get_logits_and_probs

_TINY = 1.2e-38  # Near the smallest normal float32.


class Independent(tf.distributions.Distribution):
    """The last axes of a batch of distributions, taken together as one event."""

    def __init__(
        self,
        distribution: Any,
        reinterpreted_batch_ndims: int | None = None,
        validate_args: bool = False,
        name: str | None = None,
    ) -> None:
        axes = reinterpreted_batch_ndims
        axes = max(distribution.batch_shape.rank - 1, 0) if axes is None else axes
        self.distribution, self.reinterpreted_batch_ndims = distribution, axes
        self._kept: slice = slice(-axes or None)
        self._taken: slice = slice(-axes, None) if axes else slice(0)
        kind, name = distribution.reparameterization_type, name or f"Independent{distribution.name}"
        super().__init__(distribution.dtype, kind, validate_args, distribution.allow_nan_stats, name=name)

    def _sum(self, values: Tensor) -> Tensor:
        return tf.reduce_sum(values, list(range(-self.reinterpreted_batch_ndims, 0)))

    def _batch_shape(self) -> Any:
        return self.distribution.batch_shape[self._kept]

    def _batch_shape_tensor(self) -> Tensor:
        return self.distribution.batch_shape_tensor()[self._kept]

    def _event_shape(self) -> Any:
        return self.distribution.batch_shape[self._taken].concatenate(self.distribution.event_shape)

    def _event_shape_tensor(self) -> Tensor:
        inner = self.distribution
        return tf.concat([inner.batch_shape_tensor()[self._taken], inner.event_shape_tensor()], 0)

    def _sample_n(self, n: Tensor, seed: int | None = None) -> Tensor:
        return self.distribution.sample(n, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        return self._sum(self.distribution.log_prob(x))

    def _entropy(self) -> Tensor:
        return self._sum(self.distribution.entropy())

    def _mean(self) -> Tensor:
        return self.distribution.mean()

    def _mode(self) -> Tensor:
        return self.distribution.mode()

    def _stddev(self) -> Tensor:
        return self.distribution.stddev()


@tf.distributions.RegisterKL(Independent, Independent)
def _sum_of_divergences(p: Independent, q: Independent, name: str | None = None) -> Tensor:
    p.event_shape.assert_is_compatible_with(q.event_shape)
    return tf.identity(p._sum(p.distribution.kl_divergence(q.distribution)), name)


class MultivariateNormalDiag(Independent):
    def __init__(
        self,
        loc: Any = None,
        scale_diag: Any = None,
        scale_identity_multiplier: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiag",
    ) -> None:
        """The two scales add up."""
        self.loc = tf.convert_to_tensor(tf.zeros_like(scale_diag) if loc is None else loc)
        if scale_identity_multiplier is not None:
            multiplier = tf.convert_to_tensor(scale_identity_multiplier, self.loc.dtype)[..., None]
            scale_diag = multiplier if scale_diag is None else multiplier + scale_diag
        scale = tf.ones_like(self.loc) * (1 if scale_diag is None else scale_diag)
        self.scale = tf.linalg.LinearOperatorDiag(scale)
        # A scale that a network gives may be negative, and only its size matters.
        super().__init__(tf.distributions.Normal(self.loc, tf.abs(scale), validate_args, allow_nan_stats), 1, name=name)

    def _sample_n(self, n: Tensor, seed: int | None = None) -> Tensor:
        shape = tf.concat([[n], self.distribution.batch_shape_tensor()], 0)
        return self.loc + self.scale.diag * tf.random_normal(shape, dtype=self.dtype, seed=seed)

    def _covariance(self) -> Tensor:
        return tf.matrix_diag(self.variance())


class _OfVectors(tf.distributions.Distribution):
    """Its batch and its event have the shape of one parameter."""

    def __init__(self, like: Tensor, dtype: Any, kind: Any, name: str, **options: bool) -> None:
        self._like = like
        super().__init__(dtype, kind, **{"validate_args": False, "allow_nan_stats": True, **options}, name=name)

    def _batch_shape(self) -> Any:
        return self._like.shape[:-1]

    def _batch_shape_tensor(self) -> Tensor:
        return tf.shape(self._like)[:-1]

    def _event_shape(self) -> Any:
        return self._like.shape[-1:]

    def _event_shape_tensor(self) -> Tensor:
        return tf.shape(self._like)[-1:]

    def _shape_of_samples(self, n: Tensor) -> Tensor:
        return tf.concat([[n], tf.shape(self._like)], 0)


class MultivariateNormalTriL(_OfVectors):
    def __init__(
        self, loc: Any = None, scale_tril: Any = None, *, name: str = "MultivariateNormalTriL", **options: bool
    ) -> None:
        self.loc = tf.convert_to_tensor(tf.zeros_like(scale_tril)[..., 0] if loc is None else loc)
        lower = tf.matrix_diag(tf.ones_like(self.loc)) if scale_tril is None else scale_tril
        self.scale = tf.linalg.LinearOperatorLowerTriangular(tf.convert_to_tensor(lower, self.loc.dtype))
        like = self.loc + tf.zeros_like(self.scale.diag_part())
        super().__init__(like, like.dtype, tf.distributions.FULLY_REPARAMETERIZED, name, **options)

    def _sample_n(self, n: Tensor, seed: int | None = None) -> Tensor:
        return self.loc + self.scale.matvec(tf.random_normal(self._shape_of_samples(n), dtype=self.dtype, seed=seed))

    def _log_prob(self, x: Tensor) -> Tensor:
        return -0.5 * tf.reduce_sum(self.scale.solvevec(x - self.mean()) ** 2 - 1, -1) - self.entropy()

    def _entropy(self) -> Tensor:
        of_unit_scale = tf.reduce_sum(tf.ones_like(self._like), -1) * math.log(2 * math.pi * math.e) / 2
        return of_unit_scale + self.scale.log_abs_determinant()

    def _mean(self) -> Tensor:
        return self._like

    _mode = _mean

    def _covariance(self) -> Tensor:
        return self.scale.matmul(self.scale.to_dense(), adjoint_arg=True) + tf.zeros_like(self._like)[..., None]

    def _variance(self) -> Tensor:
        return tf.matrix_diag_part(self.covariance())


class MultivariateNormalFullCovariance(MultivariateNormalTriL):
    def __init__(self, loc: Any = None, covariance_matrix: Any = None, **options: Any) -> None:
        super().__init__(loc, None if covariance_matrix is None else tf.cholesky(covariance_matrix), **options)


@tf.distributions.RegisterKL(MultivariateNormalTriL, MultivariateNormalTriL)
@tf.distributions.RegisterKL(MultivariateNormalDiag, MultivariateNormalTriL)
@tf.distributions.RegisterKL(MultivariateNormalTriL, MultivariateNormalDiag)
def _divergence_of_normals(p: Any, q: Any, name: str | None = None) -> Tensor:
    spread = 0.5 * tf.reduce_sum(q.scale.solve(p.scale.to_dense()) ** 2, [-2, -1])
    return tf.subtract(spread - q.log_prob(p.mean()), p.entropy(), name)


class OneHotCategorical(_OfVectors):
    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = tf.int32,
        *,
        name: str = "OneHotCategorical",
        **options: bool,
    ) -> None:
        self.logits, self.probs = get_logits_and_probs(logits, probs, True, options.get("validate_args", False))
        self.event_size, self._index = tf.shape(self.logits)[-1], tf.distributions.Categorical(self.logits)
        super().__init__(self.logits, dtype, tf.distributions.NOT_REPARAMETERIZED, name, **options)

    def _sample_n(self, n: Tensor, seed: int | None = None) -> Tensor:
        return tf.one_hot(self._index.sample(n, seed), self.event_size, dtype=self.dtype)

    def _log_prob(self, x: Tensor) -> Tensor:
        logarithms = tf.nn.log_softmax(self.logits)
        return tf.reduce_sum(tf.math.multiply_no_nan(logarithms, tf.cast(x, logarithms.dtype)), -1)

    def _entropy(self) -> Tensor:
        return self._index.entropy()

    def _mode(self) -> Tensor:
        return tf.one_hot(self._index.mode(), self.event_size, dtype=self.dtype)


@tf.distributions.RegisterKL(OneHotCategorical, OneHotCategorical)
def _divergence_of_choices(p: OneHotCategorical, q: OneHotCategorical, name: str | None = None) -> Tensor:
    return tf.distributions.kl_divergence(p._index, q._index, name=name)


class RelaxedOneHotCategorical(_OfVectors):
    """The Gumbel-softmax distribution."""

    def __init__(
        self,
        temperature: Any,
        logits: Any = None,
        probs: Any = None,
        *,
        name: str = "RelaxedOneHotCategorical",
        **options: bool,
    ) -> None:
        self._logits, _ = get_logits_and_probs(logits, probs, True, options.get("validate_args", False))
        self._temperature = tf.convert_to_tensor(temperature, self._logits.dtype)
        super().__init__(self._logits, self._logits.dtype, tf.distributions.FULLY_REPARAMETERIZED, name, **options)

    def _sample_n(self, n: Tensor, seed: int | None = None) -> Tensor:
        uniform = tf.random_uniform(self._shape_of_samples(n), _TINY, 1.0, self.dtype, seed)
        return tf.nn.softmax((self._logits - tf.log(-tf.log(uniform))) / self._temperature[..., None])

    def _log_prob(self, x: Tensor) -> Tensor:
        size, logarithms = tf.cast(tf.shape(self._logits)[-1], self.dtype), tf.log(tf.maximum(x, _TINY))
        terms = tf.nn.log_softmax(self._logits - self._temperature[..., None] * logarithms) - logarithms
        return tf.lgamma(size) + (size - 1) * tf.log(self._temperature) + tf.reduce_sum(terms, -1)


class MixtureSameFamily(tf.distributions.Distribution):
    """The last axis of the components' batch is the one that `mixture_distribution` chooses along."""

    def __init__(
        self,
        mixture_distribution: Any,
        components_distribution: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MixtureSameFamily",
    ) -> None:
        self.mixture_distribution, self.components_distribution = mixture_distribution, components_distribution
        self._axis = -1 - components_distribution.event_shape.rank
        kind = tf.distributions.NOT_REPARAMETERIZED
        super().__init__(components_distribution.dtype, kind, validate_args, allow_nan_stats, name=name)

    def _weigh(self, weights: Any, values: Tensor) -> Tensor:
        return tf.reduce_sum(weights[(..., *[None] * (-1 - self._axis))] * values, self._axis)

    def _batch_shape(self) -> Any:
        return self.components_distribution.batch_shape[:-1]

    def _batch_shape_tensor(self) -> Tensor:
        return self.components_distribution.batch_shape_tensor()[:-1]

    def _event_shape(self) -> Any:
        return self.components_distribution.event_shape

    def _event_shape_tensor(self) -> Tensor:
        return self.components_distribution.event_shape_tensor()

    def _sample_n(self, n: Tensor, seed: int | None = None) -> Tensor:
        logits = tf.broadcast_to(self.mixture_distribution.logits, self.components_distribution.batch_shape_tensor())
        chosen = OneHotCategorical(logits, dtype=self.dtype).sample(n, None if seed is None else seed + 1)
        return self._weigh(chosen, self.components_distribution.sample(n, seed))

    def _log_prob(self, x: Tensor) -> Tensor:
        of_each = self.components_distribution.log_prob(tf.expand_dims(x, self._axis))
        return tf.reduce_logsumexp(of_each + tf.nn.log_softmax(self.mixture_distribution.logits), -1)

    def _mean(self) -> Tensor:
        return self._weigh(self.mixture_distribution.probs, self.components_distribution.mean())

    def _variance(self) -> Tensor:
        components = self.components_distribution
        squares = components.variance() + (components.mean() - tf.expand_dims(self.mean(), self._axis)) ** 2
        return self._weigh(self.mixture_distribution.probs, squares)


class Chi2(tf.distributions.Gamma):
    def __init__(self, df: Any, *, name: str = "Chi2", **options: bool) -> None:
        self.df = tf.convert_to_tensor(df)
        super().__init__(self.df / 2, tf.constant(0.5, self.df.dtype), name=name, **options)
