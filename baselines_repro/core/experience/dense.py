"""Plain dense networks without TensorFlow. For a network this small, calling that costs ten times the arithmetic."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from baselines_repro.core.experience.policy import Prediction

# By the name of TensorFlow's operation.
ACTIVATIONS: dict[str | None, Callable[[np.ndarray], np.ndarray]] = {
    None: lambda x: x,
    "Tanh": np.tanh,
    "Relu": lambda x: np.maximum(x, 0),
}
_TANH, _RELU = 1, 2  # Their places above.
# Past this many multiplications, NumPy's matrix product makes up for the cost of calling it.
_MOST_PRODUCTS_FOR_KERNEL = 150_000


class DenseStack:
    """Layers given as `{"weight": name, "bias": name, "activation": name or None}`, with a snapshot of the weights."""

    def __init__(self, layers: Sequence[Mapping[str, Any]], weights: Mapping[str, np.ndarray]) -> None:
        self._layers = [(weights[layer["weight"]], weights[layer["bias"]], layer["activation"]) for layer in layers]

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        x = observations.reshape(len(observations), -1).astype(np.float32)
        for weight, bias, activation in self._layers:
            x = ACTIVATIONS[activation](x @ weight + bias)
        return x

    def packed(self, rows: int) -> tuple[np.ndarray, np.ndarray] | None:
        """The first two arguments of `noisy_forward`, or None if NumPy is faster for this many rows."""
        if not 0 < rows * sum(weight.size for weight, _, _ in self._layers) <= _MOST_PRODUCTS_FOR_KERNEL:
            return None
        parameters = np.concatenate([array.ravel() for weight, bias, _ in self._layers for array in (bias, weight)])
        return parameters, np.array([(len(bias), list(ACTIVATIONS).index(kind)) for _, bias, kind in self._layers])


def noisy_forward(
    parameters: np.ndarray, layers: np.ndarray, inputs: np.ndarray, noise: np.ndarray, step: int
) -> np.ndarray:
    """A kernel: the outputs for `inputs[:, step]`, plus `noise[step]`. [N, T, D], [T, N, W] -> [N, W].

    `layers` has rows of (width, activation), and `parameters` each layer's bias and then its weight.
    """
    outputs = np.empty(noise.shape[1:], np.float32)
    for row in range(len(inputs)):
        x, start = inputs[row, step].copy(), 0
        for layer in range(len(layers)):
            width, activation = layers[layer, 0], layers[layer, 1]
            y = parameters[start : start + width].copy()
            for value in x:
                start += width
                weights = parameters[start : start + width]
                for unit in range(width):
                    y[unit] += value * weights[unit]
            for unit in range(width):
                if activation == _TANH:
                    y[unit] = 1 - 2 / (math.exp(y[unit] + y[unit]) + 1)  # A third of the cost of math.tanh.
                elif activation == _RELU and y[unit] < 0:
                    y[unit] = 0
            x, start = y, start + width
        for unit in range(len(x)):
            outputs[row, unit] = x[unit] + noise[step, row, unit]
    return outputs


class DenseNetwork:
    """`layout` is `{"head": layers, "value": layers, "logstd": name or None}`."""

    def __init__(self, layout: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> None:
        self.head = DenseStack(layout["head"], weights)
        self.value = DenseStack(layout["value"], weights)
        self.logstd = layout["logstd"] and weights[layout["logstd"]]

    def __call__(self, observations: np.ndarray, state: Any = None, starts: Any = None) -> Prediction:
        return Prediction(self.head(observations), self.logstd, self.value(observations)[:, 0])
