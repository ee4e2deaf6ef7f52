"""The cells of tf.contrib.rnn that tf.nn.rnn_cell lacks."""

from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor
from tensorflow.python.keras.layers.legacy_rnn import rnn_cell_impl as cells

from baselines_repro.core.networks.layers import Activation
from baselines_repro.legacy.tensorflow1.normalization import normalize_layer


class LSTMBlockCell(cells.LSTMCell):
    """It was a faster kernel for the same arithmetic."""

    def __init__(
        self, num_units: int, forget_bias: float = 1.0, cell_clip: float | None = None, **options: Any
    ) -> None:
        options = {"name": "lstm_cell", "use_peepholes": options.pop("use_peephole", False), **options}
        clip = cell_clip if cell_clip and cell_clip > 0 else None
        super().__init__(num_units, cell_clip=clip, forget_bias=forget_bias, **options)


class GRUBlockCell(cells.GRUCell):
    """It was a faster kernel for the same arithmetic, with other names for the variables."""

    def __init__(
        self, num_units: int | None = None, cell_size: int | None = None, reuse: Any = None, name: str = "gru_cell"
    ) -> None:
        super().__init__(num_units or cell_size, reuse=reuse, name=name)

    def add_variable(self, name: str, *args: Any, **options: Any) -> Any:
        names = {"gates/kernel": "w_ru", "gates/bias": "b_ru", "candidate/kernel": "w_c", "candidate/bias": "b_c"}
        return self.add_weight(names.get(name, name), *args, **options)


class LayerNormBasicLSTMCell(cells.RNNCell):
    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        *,
        activation: Activation = tf.tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: Any = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._num_units, self._forget_bias, self._activation = num_units, forget_bias, activation
        self._layer_norm, self._norm_gain, self._norm_shift = layer_norm, norm_gain, norm_shift
        self._keep_prob, self._seed = dropout_keep_prob, dropout_prob_seed

    @property
    def state_size(self) -> Any:
        return cells.LSTMStateTuple(self._num_units, self._num_units)

    @property
    def output_size(self) -> int:
        return self._num_units

    def _normalize(self, x: Tensor, name: str) -> Tensor:
        if not self._layer_norm:
            return x
        gamma, beta = (
            tf.get_variable(f"{name}/{part}", [self._num_units], x.dtype, tf.constant_initializer(start))
            for part, start in (("gamma", self._norm_gain), ("beta", self._norm_shift))
        )
        return normalize_layer(x, [1], gamma, beta, 1e-12)

    def call(self, inputs: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, Any]:
        memory, output = state
        joined = tf.concat([inputs, output], 1)
        gates = joined @ tf.get_variable("kernel", [joined.shape[1], 4 * self._num_units], joined.dtype)
        if not self._layer_norm:
            gates += tf.get_variable("bias", [4 * self._num_units], joined.dtype)
        write, news, keep, read = map(
            self._normalize, tf.split(gates, 4, 1), ("input", "transform", "forget", "output")
        )
        news = self._activation(news)
        if tf.is_tensor(self._keep_prob) or self._keep_prob < 1:
            news = tf.nn.dropout(news, self._keep_prob, seed=self._seed)
        memory = self._normalize(memory * tf.sigmoid(keep + self._forget_bias) + tf.sigmoid(write) * news, "state")
        output = self._activation(memory) * tf.sigmoid(read)
        return output, cells.LSTMStateTuple(memory, output)


class OutputProjectionWrapper(cells.RNNCell):
    def __init__(self, cell: Any, output_size: int, activation: Activation | None = None, reuse: Any = None) -> None:
        super().__init__(_reuse=reuse)
        self._cell, self._output_size, self._activation = cell, output_size, activation

    @property
    def state_size(self) -> Any:
        return self._cell.state_size

    @property
    def output_size(self) -> int:
        return self._output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        return self._cell.zero_state(batch_size, dtype)

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        output, state = self._cell(inputs, state)
        kernel = tf.get_variable("kernel", [output.shape[1], self._output_size], output.dtype)
        output = output @ kernel + tf.get_variable("bias", [self._output_size], output.dtype, tf.zeros_initializer())
        return self._activation(output) if self._activation else output, state
