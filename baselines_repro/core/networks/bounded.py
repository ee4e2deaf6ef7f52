"""Beta, TanhNormal and RealNVP as tensors, for losses. `core.acting.bounded` draws from them."""

import math
from typing import Self

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Space
from tensorflow import Tensor

from baselines_repro.core.acting.bounded import CENTRE_RANGE, Bounded, bounded_sampler
from baselines_repro.core.acting.flow import LOGSTD_RANGE, Flow, Operations
from baselines_repro.core.networks.distributions import DiagGaussianPd, Pd, PdType, make_pdtype
from baselines_repro.core.networks.layers import RELU_GAIN, constant_variable, fc, ortho_init

IN_TENSORFLOW = Operations(tf.concat, tf.reshape, tf.clip_by_value, tf.nn.relu, tf.exp, tf.reduce_sum)
# Gauss-Hermite quadrature, for a mean over standard normal noise.
_NODES, _NODE_WEIGHTS = np.array(np.polynomial.hermite_e.hermegauss(32), np.float32)
_DRAWS_A_ROW, _KEPT_DRAWS = 4, 1024


class BoundedPd(Pd):
    """Actions are flat and in the task's units. `flat` is the head that `sampler` takes."""

    parameters: list[Tensor]  # as the sampler has them

    def __init__(self, sampler: Bounded, flat: Tensor) -> None:
        self.sampler, self.flat = sampler, flat

    @classmethod
    def from_features(cls, sampler: Bounded, features: Tensor, init_scale: float, init_bias: float) -> "BoundedPd":
        """Each kind names its variables, so that one's weights are never loaded as another's."""
        return cls(
            sampler, fc(features, sampler.name, 2 * sampler.dimensions, init_scale=init_scale, init_bias=init_bias)
        )

    def flatparam(self) -> Tensor:
        return self.flat

    def fromflat(self, flat: Tensor) -> Self:  # type: ignore[override]
        return type(self)(self.sampler, flat)

    def _stretched(self, units: Tensor) -> Tensor:
        sampler = self.sampler
        units = _columns(tf.clip_by_value(units, -sampler.edge, sampler.edge), sampler.moved_by, sampler)
        return units * sampler.half_range + sampler.middle

    def _units(self, actions: Tensor) -> Tensor:
        sampler = self.sampler
        offsets = _columns(tf.cast(actions, tf.float32) - sampler.middle, sampler.free, sampler)
        return tf.clip_by_value(offsets / sampler.half_range[sampler.free], -sampler.edge, sampler.edge)


def _columns(rows: Tensor, chosen: np.ndarray, sampler: Bounded) -> Tensor:
    """Between an action's numbers and the distribution's dimensions, which differ only if some bounds are equal."""
    return rows if sampler.dimensions == len(sampler.half_range) else tf.gather(rows, chosen, axis=1)


class BetaPd(BoundedPd):
    def __init__(self, sampler: Bounded, flat: Tensor) -> None:
        super().__init__(sampler, flat)
        self.alpha, self.beta = self.parameters = tf.split(1 + tf.nn.softplus(flat), 2, axis=1)

    def mode(self) -> Tensor:
        """The mean, which unlike the peak is steady when both parameters are near 1."""
        return self._stretched((self.alpha - self.beta) / (self.alpha + self.beta))

    def sample(self) -> Tensor:
        first, second = (tf.random_gamma([], own) for own in self.parameters)
        return self._stretched((first - second) / (first + second))

    def neglogp(self, x: Tensor) -> Tensor:
        units = self._units(x)
        return self._neglogp_of_logs(tf.log((1 + units) / 2), tf.log((1 - units) / 2))

    def entropy(self) -> Tensor:
        return self._neglogp_of_logs(*self._mean_logs())

    def kl(self, other: "BetaPd") -> Tensor:
        logs = self._mean_logs()
        return other._neglogp_of_logs(*logs) - self._neglogp_of_logs(*logs)

    def _mean_logs(self) -> list[Tensor]:
        """The means of log x and log(1 - x), for x from 0 to 1. The log-density is linear in those."""
        return [tf.digamma(own) - tf.digamma(self.alpha + self.beta) for own in self.parameters]

    def _neglogp_of_logs(self, log_x: Tensor, log_rest: Tensor) -> Tensor:
        log_area = tf.lgamma(self.alpha) + tf.lgamma(self.beta) - tf.lgamma(self.alpha + self.beta) + math.log(2)
        shape = (self.alpha - 1) * log_x + (self.beta - 1) * log_rest
        return tf.reduce_sum(log_area - shape, axis=1) + self.sampler.log_stretch


class _ThroughTanh(BoundedPd):
    def neglogp(self, x: Tensor) -> Tensor:
        units = self._units(x)
        above, below = tf.log1p(units), tf.log1p(-units)
        return (
            self._neglogp_before_tanh((above - below) / 2)
            + tf.reduce_sum(above + below, axis=1)
            + self.sampler.log_stretch
        )

    def _neglogp_before_tanh(self, points: Tensor) -> Tensor:
        raise NotImplementedError


def _log_tanh_slope(points: Tensor) -> Tensor:
    return 2 * (math.log(2) - points - tf.nn.softplus(-2 * points))


class TanhNormalPd(_ThroughTanh):
    def __init__(self, sampler: Bounded, flat: Tensor) -> None:
        super().__init__(sampler, flat)
        mean, logstd = tf.split(flat, 2, axis=1)
        mean, logstd = tf.clip_by_value(mean, *CENTRE_RANGE), tf.clip_by_value(logstd, *LOGSTD_RANGE)
        self.normal = DiagGaussianPd(tf.concat([mean, logstd], axis=1))
        self.parameters = [self.normal.mean, self.normal.std]

    def mode(self) -> Tensor:
        return self._stretched(tf.tanh(self.normal.mean))

    def sample(self) -> Tensor:
        return self._stretched(tf.tanh(self.normal.sample()))

    def entropy(self) -> Tensor:
        slopes = _log_tanh_slope(self.normal.mean[..., None] + self.normal.std[..., None] * _NODES)
        squeeze = tf.reduce_sum(slopes * (_NODE_WEIGHTS / _NODE_WEIGHTS.sum()), axis=[1, 2])
        return self.normal.entropy() + squeeze + self.sampler.log_stretch

    def kl(self, other: "TanhNormalPd") -> Tensor:
        return self.normal.kl(other.normal)  # A change of variable leaves it as it was.

    def _neglogp_before_tanh(self, points: Tensor) -> Tensor:
        return self.normal.neglogp(points)


class RealNVPPd(_ThroughTanh):
    """Its entropy and divergence have no closed form. They are estimates, to be averaged over a batch."""

    def __init__(self, sampler: Bounded, flat: Tensor, parts: tuple[Tensor, list[Tensor]] | None = None) -> None:
        super().__init__(sampler, flat)
        self._flow = Flow(sampler.dimensions, IN_TENSORFLOW)
        width = self._flow.context_width
        self.parameters = [flat[:, :width], flat[:, width:]]
        self._weights: list[Tensor]
        self._context, self._weights = parts or (flat[:, :width], self._flow.unpacked(flat[0, width:]))
        centre = self._flow.centre(self._context, self._weights)
        self._centre = tf.clip_by_value(centre, *CENTRE_RANGE)
        self._overshoot = centre - self._centre

    @classmethod
    def from_features(cls, sampler: Bounded, features: Tensor, init_scale: float, init_bias: float) -> "RealNVPPd":
        flow, weights = Flow(sampler.dimensions), []
        with tf.variable_scope(sampler.name):
            gaussian = fc(features, "gaussian", 2 * sampler.dimensions, init_scale=init_scale, init_bias=init_bias)
            context = tf.concat([gaussian, fc(features, "features", flow.features)], axis=1)
            for index, shape in enumerate(flow.shapes[::2]):
                initializer = ortho_init(init_scale if index % 2 else RELU_GAIN)
                weights.append(tf.identity(tf.get_variable(f"fc{index}/w", shape, initializer=initializer)))
                weights.append(tf.identity(constant_variable(f"fc{index}/b", shape[1:])))
        in_each_row = tf.zeros_like(context[:, :1]) + tf.concat([tf.reshape(own, [-1]) for own in weights], axis=0)
        return cls(sampler, tf.concat([context, in_each_row], axis=1), (context, weights))

    def mode(self) -> Tensor:
        return self._stretched(tf.tanh(self._centre))

    def sample(self) -> Tensor:
        return self._stretched(tf.tanh(self._from_noise(tf.random_normal(tf.shape(self._centre)))[0]))

    def entropy(self) -> Tensor:
        points, log_slope = self._from_noise(self._kept_noise(), _DRAWS_A_ROW)
        of_noise = self.sampler.dimensions * 0.5 * math.log(2 * math.pi * math.e)
        change = tf.reduce_sum(_log_tanh_slope(points), axis=1) - log_slope
        return _mean_over_draws(change) + of_noise + self.sampler.log_stretch

    def kl(self, other: "RealNVPPd") -> Tensor:
        """Each draw's term is least where the densities are equal, so the Hessian is a Fisher matrix, as TRPO needs."""
        points, _ = self._from_noise(self._kept_noise(), _DRAWS_A_ROW)
        ours, theirs = (own._neglogp_before_tanh(points, _DRAWS_A_ROW) for own in (self, other))
        return _mean_over_draws(tf.exp(ours - theirs) - 1 - (ours - theirs))

    def _from_noise(self, noise: Tensor, draws: int = 1) -> tuple[Tensor, Tensor]:
        """Points before tanh, with so many `draws` for each row, and the log of the determinant."""
        points, log_slope = self._flow.from_noise(noise, _repeated(self._context, draws), self._weights)
        return points - _repeated(self._overshoot, draws), log_slope

    def _neglogp_before_tanh(self, points: Tensor, draws: int = 1) -> Tensor:
        context, overshoot = _repeated(self._context, draws), _repeated(self._overshoot, draws)
        noise, log_slope = self._flow.to_noise(points + overshoot, context, self._weights)
        return tf.reduce_sum(0.5 * tf.square(noise) + 0.5 * math.log(2 * math.pi), axis=1) - log_slope

    def _kept_noise(self) -> Tensor:
        """Draws for each row by its place in the batch. They are constants, so that a loss stays a pure function."""
        half = np.random.default_rng(0).standard_normal((_KEPT_DRAWS // 2, self.sampler.dimensions), np.float32)
        draws = np.hstack([half, -half]).reshape(_KEPT_DRAWS, -1) / np.sqrt(np.mean(half**2, axis=0))
        return tf.gather(draws, tf.range(_DRAWS_A_ROW * tf.shape(self._context)[0]) % _KEPT_DRAWS)


def _repeated(rows: Tensor, times: int) -> Tensor:
    return tf.reshape(tf.concat([rows] * times, axis=1), [-1, rows.shape[1]])


def _mean_over_draws(terms: Tensor) -> Tensor:
    return tf.reduce_mean(tf.reshape(terms, [-1, _DRAWS_A_ROW]), axis=1)


_CLASSES: dict[str, type[BoundedPd]] = {"beta": BetaPd, "tanh_normal": TanhNormalPd, "real_nvp": RealNVPPd}


class BoundedPdType(PdType):
    """Its distributions always have a head of their own, so they are made from features."""

    def __init__(self, sampler: Bounded) -> None:
        self.sampler, self.size = sampler, len(sampler.half_range)

    def pdclass(self) -> type[BoundedPd]:
        return _CLASSES[self.sampler.name]

    def pdfromflat(self, flat: Tensor) -> BoundedPd:
        return self.pdclass()(self.sampler, flat)

    def pdfromlatent(self, latent_vector: Tensor, init_scale: float = 1.0, init_bias: float = 0.0) -> tuple[Pd, Tensor]:
        made = self.pdclass().from_features(self.sampler, latent_vector, init_scale, init_bias)
        return made, made.flatparam()

    def sample_shape(self) -> list[int]:
        return [self.size]

    def sample_dtype(self) -> tf.DType:
        return tf.float32


def sampler_of(distribution: Pd) -> Bounded | None:
    return distribution.sampler if isinstance(distribution, BoundedPd) else None


def pdtype_for(action_space: Space, distribution: str | None) -> PdType:
    """The family that the setting `distribution` names."""
    sampler = bounded_sampler(distribution, action_space)
    return BoundedPdType(sampler) if sampler else make_pdtype(action_space)
