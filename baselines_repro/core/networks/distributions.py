"""Distributions over actions, as tensors, under Baselines' names. Each sums over an action's dimensions."""

import math
from collections.abc import Sequence
from typing import Self

import tensorflow.compat.v1 as tf
from gymnasium import Space, spaces
from tensorflow import Tensor, Variable

from baselines_repro.core.acting import sampling
from baselines_repro.core.networks.layers import constant_variable, fc
from baselines_repro.core.overrides import is_replaced
from baselines_repro.core.spaces import as_gymnasium


class Pd:
    """A batch of distributions. Results are [B], apart from `flatparam`, `mode` and `sample`."""

    is_masked = False  # Whether it honours the task's action mask.

    def flatparam(self) -> Tensor:
        raise NotImplementedError

    def mode(self) -> Tensor:
        raise NotImplementedError

    def sample(self) -> Tensor:
        """A draw by TensorFlow's own generator, for users' graphs. Our agents draw with NumPy instead."""
        raise NotImplementedError

    def neglogp(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def kl(self, other: Self) -> Tensor:
        raise NotImplementedError

    def entropy(self) -> Tensor:
        raise NotImplementedError

    def logp(self, x: Tensor) -> Tensor:
        return -self.neglogp(x)

    def get_shape(self) -> tf.TensorShape:
        return self.flatparam().shape

    @property
    def shape(self) -> tf.TensorShape:
        return self.get_shape()

    def __getitem__(self, idx: int | slice | tuple) -> Self:
        return self.fromflat(self.flatparam()[idx])

    @classmethod
    def fromflat(cls, flat: Tensor) -> Self:
        return cls(flat)  # type: ignore[call-arg]


class CategoricalPd(Pd):
    def __init__(self, logits: Tensor) -> None:
        self.logits = logits
        # Spelt out, because the fused cross-entropy's second derivative is not the one that TRPO needs.
        self._log_probabilities = tf.nn.log_softmax(logits)

    @property
    def mean(self) -> Tensor:
        return tf.nn.softmax(self.logits)

    def flatparam(self) -> Tensor:
        return self.logits

    def mode(self) -> Tensor:
        return tf.argmax(self.logits, axis=-1)

    def sample(self) -> Tensor:
        uniform = tf.random_uniform(tf.shape(self.logits), dtype=self.logits.dtype)
        return tf.argmax(self.logits - tf.log(-tf.log(uniform)), axis=-1)

    def neglogp(self, x: Tensor) -> Tensor:
        """`x` holds indices, or is already one-hot."""
        x = tf.convert_to_tensor(x)
        one_hot = tf.one_hot(x, self.logits.shape[-1]) if x.dtype.is_integer else x
        return -tf.reduce_sum(one_hot * self._log_probabilities, axis=-1)

    def kl(self, other: "CategoricalPd") -> Tensor:
        log_ratio = self._log_probabilities - other._log_probabilities
        return tf.reduce_sum(tf.exp(self._log_probabilities) * log_ratio, axis=-1)

    def entropy(self) -> Tensor:
        return -tf.reduce_sum(tf.exp(self._log_probabilities) * self._log_probabilities, axis=-1)


class MultiCategoricalPd(Pd):
    def __init__(self, nvec: Sequence[int], flat: Tensor) -> None:
        self.flat = flat
        self.categoricals = [CategoricalPd(logits) for logits in tf.split(flat, [int(n) for n in nvec], axis=-1)]

    def flatparam(self) -> Tensor:
        return self.flat

    def mode(self) -> Tensor:
        return tf.cast(tf.stack([part.mode() for part in self.categoricals], axis=-1), tf.int32)

    def sample(self) -> Tensor:
        return tf.cast(tf.stack([part.sample() for part in self.categoricals], axis=-1), tf.int32)

    def neglogp(self, x: Tensor) -> Tensor:
        return tf.add_n(
            [part.neglogp(own) for part, own in zip(self.categoricals, tf.unstack(x, axis=-1), strict=True)]
        )

    def kl(self, other: "MultiCategoricalPd") -> Tensor:
        return tf.add_n([ours.kl(theirs) for ours, theirs in zip(self.categoricals, other.categoricals, strict=True)])

    def entropy(self) -> Tensor:
        return tf.add_n([part.entropy() for part in self.categoricals])


class DiagGaussianPd(Pd):
    """`flat` is the means and then the log standard deviations."""

    def __init__(self, flat: Tensor) -> None:
        self.flat = flat
        self.mean, self.logstd = tf.split(flat, 2, axis=-1)
        self.std = tf.exp(self.logstd)
        self.shared_logstd: Variable | None = None

    @classmethod
    def around(cls, mean: Tensor, shared_logstd: Variable) -> "DiagGaussianPd":
        """With a spread that does not depend on the observation. [B, n], [1, n]."""
        logstd = tf.zeros_like(mean) + shared_logstd
        made = cls(tf.concat([mean, logstd], axis=-1))
        made.mean, made.logstd, made.std, made.shared_logstd = mean, logstd, tf.exp(logstd), shared_logstd
        return made

    def flatparam(self) -> Tensor:
        return self.flat

    def mode(self) -> Tensor:
        return self.mean

    def sample(self) -> Tensor:
        return self.mean + self.std * tf.random_normal(tf.shape(self.mean))

    def neglogp(self, x: Tensor) -> Tensor:
        squared = tf.square((x - self.mean) / self.std)
        return tf.reduce_sum(0.5 * squared + self.logstd + 0.5 * math.log(2 * math.pi), axis=-1)

    def kl(self, other: "DiagGaussianPd") -> Tensor:
        spread = (tf.square(self.std) + tf.square(self.mean - other.mean)) / (2.0 * tf.square(other.std))
        return tf.reduce_sum(other.logstd - self.logstd + spread - 0.5, axis=-1)

    def entropy(self) -> Tensor:
        return tf.reduce_sum(self.logstd + 0.5 * math.log(2 * math.pi * math.e), axis=-1)


class BernoulliPd(Pd):
    def __init__(self, logits: Tensor) -> None:
        self.logits = logits
        self.mean = self.ps = self.probabilities = tf.sigmoid(logits)

    def flatparam(self) -> Tensor:
        return self.logits

    def mode(self) -> Tensor:
        return tf.round(self.ps)

    def sample(self) -> Tensor:
        return tf.cast(tf.random_uniform(tf.shape(self.ps)) < self.ps, tf.float32)

    def neglogp(self, x: Tensor) -> Tensor:
        return tf.reduce_sum(tf.nn.softplus(self.logits) - self.logits * tf.cast(x, tf.float32), axis=-1)

    def kl(self, other: "BernoulliPd") -> Tensor:
        return other.neglogp(self.ps) - self.entropy()

    def entropy(self) -> Tensor:
        return self.neglogp(self.ps)


def sampled_from(distribution: Pd) -> tuple[Tensor, Tensor | None] | None:
    """The head and log standard deviation that a NumPy sampler needs; None for a distribution of the user's."""
    if isinstance(distribution, Pd) and is_replaced(distribution, "sample", "mode", "neglogp"):
        return None
    if type(distribution) is DiagGaussianPd:
        return distribution.mean, distribution.logstd
    if type(distribution) in (CategoricalPd, MultiCategoricalPd, BernoulliPd):
        return distribution.flatparam(), None
    return None


class PdType:
    """A family of distributions for one action space. `size` is how many numbers a network's head gives it."""

    size: int

    def pdclass(self) -> type[Pd]:
        raise NotImplementedError

    def sample_shape(self) -> list[int]:
        raise NotImplementedError

    def sample_dtype(self) -> tf.DType:
        return tf.int32

    def param_shape(self) -> list[int]:
        return [self.size]

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def pdfromflat(self, flat: Tensor) -> Pd:
        return self.pdclass().fromflat(flat)

    def pdfromhead(self, head: Tensor) -> Pd:
        return self.pdfromflat(head)

    def pdfromlatent(self, latent_vector: Tensor, init_scale: float = 1.0, init_bias: float = 0.0) -> tuple[Pd, Tensor]:
        """The distribution and its head. As in Baselines, features that have the head's width are the head."""
        head = latent_vector
        if head.shape[-1] != self.size:
            head = fc(head, "pi", self.size, init_scale=init_scale, init_bias=init_bias)
        return self.pdfromhead(head), head

    def param_placeholder(self, prepend_shape: Sequence[int | None], name: str | None = None) -> Tensor:
        return tf.placeholder(tf.float32, [*prepend_shape, *self.param_shape()], name)

    def sample_placeholder(self, prepend_shape: Sequence[int | None], name: str | None = None) -> Tensor:
        return tf.placeholder(self.sample_dtype(), [*prepend_shape, *self.sample_shape()], name)


class CategoricalPdType(PdType):
    def __init__(self, ncat: int) -> None:
        self.ncat = self.size = int(ncat)

    def pdclass(self) -> type[Pd]:
        return CategoricalPd

    def sample_shape(self) -> list[int]:
        return []


class MultiCategoricalPdType(PdType):
    def __init__(self, nvec: Sequence[int]) -> None:
        self.ncats = [int(n) for n in nvec]
        self.size = sum(self.ncats)

    def pdclass(self) -> type[Pd]:
        return MultiCategoricalPd

    def pdfromflat(self, flat: Tensor) -> MultiCategoricalPd:
        return MultiCategoricalPd(self.ncats, flat)

    def sample_shape(self) -> list[int]:
        return [len(self.ncats)]


class _VectorPdType(PdType):
    def __init__(self, size: int) -> None:
        self.size = int(size)

    def sample_shape(self) -> list[int]:
        return [self.size]


class DiagGaussianPdType(_VectorPdType):
    def pdclass(self) -> type[Pd]:
        return DiagGaussianPd

    def pdfromhead(self, head: Tensor) -> DiagGaussianPd:
        return DiagGaussianPd.around(head, constant_variable("pi/logstd", [1, self.size]))

    def param_shape(self) -> list[int]:
        return [2 * self.size]

    def sample_dtype(self) -> tf.DType:
        return tf.float32


class BernoulliPdType(_VectorPdType):
    def pdclass(self) -> type[Pd]:
        return BernoulliPd


def make_pdtype(ac_space: Space) -> PdType:
    space = as_gymnasium(ac_space)
    sampler = sampling.sampler_for(space)
    if isinstance(space, spaces.Discrete):
        return CategoricalPdType(int(space.n))
    if isinstance(space, spaces.MultiDiscrete):
        return MultiCategoricalPdType(space.nvec.ravel().tolist())
    return (DiagGaussianPdType if isinstance(sampler, sampling.Gaussian) else BernoulliPdType)(sampler.width)
