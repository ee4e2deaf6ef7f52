"""MOAC's two networks, with a head for each option, under PPO's own loss."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core.acting.dense import INPUT_LIMIT
from baselines_repro.core.algorithms import ppo
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.networks.distributions import DiagGaussianPd
from baselines_repro.core.networks.layers import constant_variable, fc
from baselines_repro.core.networks.network import Network
from baselines_repro.core.networks.trunks import dense_trunk
from baselines_repro.core.runtime.optimizer import Adam
from baselines_repro.core.runtime.running_sums import RunningMeanStd
from baselines_repro.core.runtime.session import building
from baselines_repro.core.runtime.weights import Weights, model_scope

_SCOPE = "moac_model"
_SUMS = [f"{_SCOPE}/{name}:0" for name in ("runningsum", "runningsumsq", "count")]
_LOGSTD, VALUE_SCALE = f"{_SCOPE}/logstd:0", f"{_SCOPE}/value_scale:0"
# The last axis of each is one block for each option.
_HEADS = [_LOGSTD, *(f"{_SCOPE}/{network}/{part}:0" for network in ("pi", "q") for part in "wb")]


class OptionNetworks:
    """Both standardise their observations, as PPO1's do. `layout` is the part of `acting` that never changes."""

    def __init__(self, session: Any, spaces: tuple[Any, Any], options: int, widths: Sequence[int]) -> None:
        (observation_space, action_space), self._options = spaces, options
        size = math.prod(action_space.shape)
        with building(session):
            with model_scope(_SCOPE) as variables:
                observations = tf.placeholder(tf.float32, [None, *observation_space.shape], "Ob")
                chosen = tf.placeholder(tf.float32, [None, options], "option")
                moments = RunningMeanStd(shape=observation_space.shape)
                tf.get_variable("value_scale", initializer=0.0, trainable=False)  # 0 until it has been measured
                inputs = tf.clip_by_value((observations - moments.mean) / moments.std, -INPUT_LIMIT, INPUT_LIMIT)
                means = fc(dense_trunk(inputs, "pi_fc", widths, tf.tanh), "pi", options * size, init_scale=0.01)
                values = fc(dense_trunk(inputs, "q_fc", widths, tf.tanh), "q", options, init_scale=0.01)
                logstd = constant_variable("logstd", [options * size])
            mean = tf.reduce_sum(tf.reshape(means, [-1, options, size]) * chosen[:, :, None], axis=1)
            gaussian = DiagGaussianPd(tf.concat([mean, chosen @ tf.reshape(logstd, [options, size])], axis=1))
            network = Network((observations, chosen), gaussian, tf.reduce_sum(values * chosen, axis=1))
            objective, adam = ppo.Objective(network, action_space, 0.0, 1.0, clip_values=False), Adam(ppo.ADAM_EPSILON)
            self.learner = objective.learner(session, variables, adam, Ranks(), None)
            self.weights = Weights(session, variables)
            self.everything = Weights(session, variables | adam.variables)
            self.everything.initialize()
        layers = {name: _layers(network, len(widths)) for name, network in (("means", "pi"), ("values", "q"))}
        self.layout = {"kind": "options", "logstd": _LOGSTD, **layers}

    def count(self, observations: np.ndarray) -> None:
        """Add them to the statistics, on this rank alone."""
        now, more = self.weights.get(), (observations.sum(0), np.square(observations).sum(0), len(observations))
        self.weights.set_all(now | {name: now[name] + own for name, own in zip(_SUMS, more, strict=True)})

    def copy_heads(self, sources: np.ndarray) -> None:
        """Give each option the policy and value of option `sources[option]`."""
        now = self.weights.get()
        for name in _HEADS:
            now[name] = now[name].reshape(-1, self._options, now[name].shape[-1] // self._options)[:, sources]
            now[name] = now[name].reshape(self.weights.variables[name].shape)
        self.weights.set_all(now)


def _layers(network: str, hidden: int) -> list[dict[str, Any]]:
    kinds = {f"{network}_fc{index}": "Tanh" for index in range(hidden)} | {network: None}
    dense = (
        {"weight": f"{_SCOPE}/{own}/w:0", "bias": f"{_SCOPE}/{own}/b:0", "activation": kinds[own]} for own in kinds
    )
    return [{"sums": _SUMS}, *dense]
