"""A saved network, built again in the default graph with its weights as constants."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.acting.dense import INPUT_LIMIT, moments_of
from baselines_repro.core.nests import named_leaves
from baselines_repro.core.runtime.subgraph import Subgraph
from baselines_repro.core.saved.graphs import ACTING_OPERATIONS

Variables = Mapping[str, np.ndarray]
_ACTIVATIONS = {None: tf.identity, "Tanh": tf.tanh, "Relu": tf.nn.relu}


def network_outputs(
    acting: Mapping[str, Any], variables: Variables, observations: Any, state: Tensor | None = None
) -> dict[str, Tensor]:
    """The fields of a Prediction, for rows that are in the middle of their episodes."""
    if acting["kind"] == "dense":
        outputs = {"head": dense_stack(acting["head"], variables, observations)}
        outputs["values"] = dense_stack(acting["value"], variables, observations)
        return outputs | ({"logstd": tf.constant(variables[acting["logstd"]])} if acting["logstd"] else {})
    given = named_leaves(observations, "observations")
    if state is not None:
        given |= {"state": state, "episode_starts": tf.zeros(tf.shape(state)[:1])}
    inputs = {name: tf.cast(given[name], dtype) for name, (dtype, _) in acting["placeholders"].items()}
    subgraph = Subgraph.from_description(acting, ACTING_OPERATIONS)
    return subgraph.build(inputs, {name: tf.constant(variables[name]) for name in subgraph.weights})


def dense_stack(layers: Sequence[Mapping[str, Any]], variables: Variables, observations: Tensor) -> Tensor:
    """What a DenseStack of these layers computes."""
    x = tf.reshape(tf.cast(observations, tf.float32), [-1, observations.shape[1:].num_elements()])
    for layer in layers:
        if "sums" not in layer:
            x = _ACTIVATIONS[layer["activation"]](x @ variables[layer["weight"]] + variables[layer["bias"]])
            continue
        if layer["sums"]:
            mean, std = map(np.ravel, moments_of(*(variables[name] for name in layer["sums"])))
            x = (x - mean) / std
        x = tf.clip_by_value(x, -INPUT_LIMIT, INPUT_LIMIT)
    return x
