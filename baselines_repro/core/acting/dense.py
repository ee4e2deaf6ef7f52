"""Plain dense networks in NumPy. For a network this small, calling TensorFlow costs ten times the arithmetic."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from baselines_repro.core.acting.policy import Prediction

# PPO1's policies standardise their observations by no less a variance than this, and clip them at this limit.
LEAST_VARIANCE, INPUT_LIMIT = 1e-2, 5.0
# By the name of TensorFlow's operation.
ACTIVATIONS: dict[str | None, Callable[[np.ndarray], np.ndarray]] = {
    None: lambda x: x,
    "Tanh": np.tanh,
    "Relu": lambda x: np.maximum(x, 0),
    "Clip": lambda x: np.clip(x, -INPUT_LIMIT, INPUT_LIMIT),
}
_TANH, _RELU, _CLIP = 1, 2, 3  # Their places above.
# Past this many multiplications, NumPy's matrix product makes up for the cost of calling it.
_MOST_PRODUCTS_FOR_KERNEL = 150_000
_PRODUCTS_LIKE_A_STEP = 20_000  # A row of so few takes less time than the step of any task, so the batch is no matter.


def moments_of(total: np.ndarray, squares: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the deviation that running sums stand for."""
    mean = (total / count).astype(np.float32)
    return mean, np.sqrt(np.maximum((squares / count).astype(np.float32) - mean * mean, np.float32(LEAST_VARIANCE)))


class DenseStack:
    """Layers given as `{"weight": name, "bias": name, "activation": name or None}`, with a snapshot of the weights.

    The first may instead be `{"sums": names}`, which clips the inputs, after standardising them by any such sums.
    """

    def __init__(self, layers: Sequence[Mapping[str, Any]], weights: Mapping[str, np.ndarray]) -> None:
        sums = layers[0].get("sums") if layers else None
        dense = layers if sums is None else layers[1:]
        self._layers = [(weights[layer["weight"]], weights[layer["bias"]], layer["activation"]) for layer in dense]
        self._moments: Any = None
        if sums is not None:
            ones = np.ones(len(self._layers[0][0]), np.float32)
            self._moments = [*map(np.ravel, moments_of(*map(weights.get, sums)))] if sums else [0 * ones, ones]  # type: ignore[arg-type]

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        x = observations.reshape(len(observations), -1).astype(np.float32)
        if self._moments:
            x = ACTIVATIONS["Clip"]((x - self._moments[0]) / self._moments[1])
        for weight, bias, activation in self._layers:
            x = ACTIVATIONS[activation](x @ weight + bias)
        return x

    def packed(self, rows: int) -> tuple[np.ndarray, np.ndarray] | None:
        """The first two arguments of `noisy_forward`, or None if NumPy is faster for this many rows."""
        layers, (mean, std) = self._layers, self._moments or np.zeros((2, 0))
        products = len(mean) ** 2 + sum(layer[0].size for layer in layers)
        if not 0 < products <= max(_PRODUCTS_LIKE_A_STEP, _MOST_PRODUCTS_FOR_KERNEL / rows):
            return None
        if self._moments:
            layers = [(np.diag(1 / std), -mean / std, "Clip"), *layers]
        parameters = np.concatenate([array.ravel() for weight, bias, _ in layers for array in (bias, weight)])
        return parameters, np.array([(len(bias), list(ACTIVATIONS).index(kind)) for _, bias, kind in layers])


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
                elif activation == _CLIP and abs(y[unit]) > INPUT_LIMIT:
                    y[unit] = math.copysign(INPUT_LIMIT, y[unit])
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

    def __call__(self, observations: np.ndarray, state: object = None, starts: object = None) -> Prediction:
        return Prediction(self.head(observations), self.logstd, self.value(observations)[:, 0])
