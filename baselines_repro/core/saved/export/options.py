"""`hybrid.policy.OptionPolicy`'s greedy choice of an option, as TensorFlow operations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.hybrid.model import Classifier, HybridModel
from baselines_repro.core.saved.export.networks import Variables, dense_stack


def head_and_option(acting: Mapping[str, Any], variables: Variables, observations: Any, state: Any) -> tuple[Any, Any]:
    """The mean action of the option that goes on or begins, and that option. [B, D], [B, 1] -> [B, A], [B, 1]."""
    model = HybridModel.from_description(acting["model"])
    count = len(model.switches)
    points = _ranked(tf.cast(tf.gather(observations, model.position, axis=1), tf.float64), model.knots)
    mode = tf.argmax(_scores(model.current, points), axis=1)
    origins = np.pad(model.options[:, 0], (0, count - len(model.options)), constant_values=-1)
    offered = tf.equal(mode[:, None], origins.astype(np.int64))

    following = _scores(model.following, points)
    odds = tf.exp(following - tf.reduce_max(following, axis=1, keepdims=True))
    own = tf.one_hot(mode, count, dtype=tf.float64)
    stays = tf.reduce_sum(odds * (own @ model.switches.astype(float) - own), axis=1) < 0

    under_way = tf.cast(state[:, 0], tf.int64)
    is_offered = tf.reduce_any(offered & tf.equal(under_way[:, None], np.arange(count)), axis=1)
    best = tf.argmax(tf.where_v2(offered, dense_stack(acting["values"], variables, observations), -np.inf), axis=1)
    option = tf.where_v2(is_offered & stays, under_way, best)
    means = dense_stack(acting["means"], variables, observations)
    means = tf.reshape(means, [-1, count, variables[acting["logstd"]].size // count])
    return tf.reduce_sum(means * tf.one_hot(option, count)[:, :, None], axis=1), option[:, None]


def _ranked(positions: Any, knots: np.ndarray) -> Tensor:
    """As `hybrid.model.ranked`: the mean, over the gaps between knots, of the share of each that has been passed."""
    past, gaps = positions[:, :, None] - knots[:, :-1], np.diff(knots, axis=1)
    share = tf.clip_by_value(past / np.where(gaps > 0, gaps, 1), 0, 1)
    return tf.reduce_mean(tf.where_v2(gaps > 0, share, tf.cast(past >= 0, tf.float64)), axis=2)


def _scores(classifier: Classifier, points: Any) -> Tensor:
    if not len(classifier.support):
        return 0 * points[:, :1] + classifier.biases
    distances = tf.reduce_sum(tf.square(points[:, None] - classifier.support), axis=2)
    return tf.exp(distances * -classifier.gamma) @ classifier.weights + classifier.biases
