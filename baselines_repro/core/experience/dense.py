"""Plain dense networks in NumPy. For a network this small, calling TensorFlow costs ten times the arithmetic."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from baselines_repro.core.experience.policy import Prediction

# By the name of TensorFlow's operation.
ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Tanh": np.tanh,
    "Relu": lambda x: np.maximum(x, 0),
    "Elu": lambda x: np.where(x > 0, x, np.expm1(np.minimum(x, 0))),
    "Sigmoid": lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),
}


class DenseStack:
    """Layers given as `{"weight": name, "bias": name, "activation": name or None}`, with a snapshot of the weights."""

    def __init__(self, layers: Sequence[Mapping[str, Any]], weights: Mapping[str, np.ndarray]) -> None:
        self._layers = [
            (weights[layer["weight"]], weights[layer["bias"]], layer["activation"] and ACTIVATIONS[layer["activation"]])
            for layer in layers
        ]

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        x = observations.reshape(len(observations), -1).astype(np.float32)
        for weight, bias, activation in self._layers:
            x = x.dot(weight)
            x += bias
            if activation:
                x = activation(x)
        return x


class DenseNetwork:
    """`layout` is `{"head": layers, "value": layers, "logstd": name or None}`."""

    def __init__(self, layout: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> None:
        self.head = DenseStack(layout["head"], weights)
        self.value = DenseStack(layout["value"], weights)
        self.logstd = layout["logstd"] and weights[layout["logstd"]]

    def __call__(self, observations: np.ndarray, state: Any = None, starts: Any = None) -> Prediction:
        return Prediction(self.head(observations), self.logstd, self.value(observations)[:, 0])
