"""The originals' LSTM. Its state is [cell, hidden], and is zeroed where an episode starts."""

from collections.abc import Sequence

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.networks.layers import constant_variable, known_shape, normalize_rows, ortho_init

# Up to here a sequence is unrolled, and can be compiled. Longer ones become a loop, which builds in constant time.
_LONGEST_UNROLLED = 32
_NORM_EPSILON = 1e-5


class _Cell:
    def __init__(self, scope: str, inputs: int, units: int, gain: float, layer_norm: bool) -> None:
        self._norms: dict[str, list[Tensor]] = {}

        def add_norm(of: str, width: int) -> None:
            if layer_norm:
                variables = constant_variable(f"g{of}", [width], 1.0), constant_variable(f"b{of}", [width])
                self._norms[of] = [tf.convert_to_tensor(variable) for variable in variables]

        with tf.variable_scope(scope):
            self._wx = tf.get_variable("wx", [inputs, 4 * units], initializer=ortho_init(gain))
            add_norm("x", 4 * units)
            self._wh = tf.convert_to_tensor(tf.get_variable("wh", [units, 4 * units], initializer=ortho_init(gain)))
            add_norm("h", 4 * units)
            self._bias = constant_variable("b", [4 * units])
            add_norm("c", units)

    def _norm(self, of: str, x: Tensor) -> Tensor:
        return normalize_rows(x, self._norms[of][0], self._norms[of][1], _NORM_EPSILON) if self._norms else x

    def project(self, inputs: Tensor) -> Tensor:
        """The inputs' part of the gates, which can be computed for all steps at once."""
        return self._norm("x", tf.matmul(inputs, self._wx)) + self._bias

    def step(self, state: Sequence[Tensor], step: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        projected, starts = step
        cell, hidden = (part * (1.0 - starts) for part in state)
        gates = projected + self._norm("h", tf.matmul(hidden, self._wh))
        input_gate, forget_gate, output_gate, candidate = tf.split(gates, 4, axis=1)
        cell = tf.sigmoid(forget_gate) * cell + tf.sigmoid(input_gate) * tf.tanh(candidate)
        return cell, tf.sigmoid(output_gate) * tf.tanh(self._norm("c", cell))

    def unroll(self, projected: Sequence[Tensor], starts: Sequence[Tensor], state: Tensor) -> tuple[list, Tensor]:
        parts, outputs = tuple(tf.split(state, 2, axis=1)), []
        for step in zip(projected, starts, strict=True):
            parts = self.step(parts, step)
            outputs.append(parts[1])
        return outputs, tf.concat(parts, axis=1)


def lstm_over_rows(
    inputs: Tensor, starts: Tensor, state: Tensor, scope: str, layer_norm: bool = False
) -> tuple[Tensor, Tensor]:
    """T steps of N environments, environment by environment. [N * T, D], [N * T], [N, 2H] -> [N * T, H], [N, 2H]"""
    (rows, width), (envs, state_width) = known_shape(inputs), known_shape(state)
    steps, units = rows // envs, state_width // 2
    cell = _Cell(scope, width, units, 1.0, layer_norm)
    projected, starts = (
        tf.transpose(tf.reshape(x, [envs, steps, -1]), [1, 0, 2]) for x in (cell.project(inputs), starts)
    )
    if steps <= _LONGEST_UNROLLED:
        outputs, state = cell.unroll(tf.unstack(projected), tf.unstack(starts), state)
    else:
        cells, outputs = tf.scan(cell.step, (projected, starts), tuple(tf.split(state, 2, axis=1)))
        state = tf.concat([cells[-1], outputs[-1]], axis=1)
    return tf.reshape(tf.transpose(outputs, [1, 0, 2]), [envs * steps, units]), state


def lstm_over_steps(
    inputs: Sequence[Tensor], starts: Sequence[Tensor], state: Tensor, scope: str, units: int, gain: float, norm: bool
) -> tuple[list[Tensor], Tensor]:
    """The form that users' own networks call: T of [N, D], T of [N, 1], [N, 2H] -> T of [N, H], [N, 2H]."""
    cell = _Cell(scope, known_shape(inputs[0])[1], units, gain, norm)
    return cell.unroll([cell.project(x) for x in inputs], starts, state)


def batch_to_seq(h: Tensor, nbatch: int, nsteps: int, flat: bool = False) -> list[Tensor]:
    """[N * T, ...] -> T of [N, D], or with `flat` T of [N]."""
    return tf.unstack(tf.reshape(h, [nbatch, nsteps] if flat else [nbatch, nsteps, -1]), axis=1)


def seq_to_batch(h: Sequence[Tensor], flat: bool = False) -> Tensor:
    """The inverse of `batch_to_seq`."""
    steps = h if tf.is_tensor(h) else tf.stack(h, axis=1)  # As in the originals, one tensor keeps its order.
    return tf.reshape(steps, [-1] if flat else [-1, h[0].shape[-1]])
