"""Internal: the encoder and the dense decoders. Each is built in the default graph, and can be used at once."""

import contextlib
import math
import re
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
import tensorflow.compat.v1 as tf
from numpy.typing import ArrayLike
from tensorflow import Tensor

from baselines_repro.core.acting.dense import INPUT_LIMIT
from baselines_repro.core.errors import UsageError
from baselines_repro.core.networks.layers import constant_variable
from baselines_repro.core.runtime.session import SessionFinder, calls_of, in_graph_mode
from baselines_repro.core.runtime.weights import model_scope
from baselines_repro.ppo1.base_policy import dense
from gail.vae.config import Config, Units

_ROWS_A_CALL, _NOISE_FOR_THE_MAP = 1024, 0.3
# A decoder may not be surer than this, in its own units, or one exact component would outweigh all the others.
_LEAST_STD = 0.1


def gaussian_neglogp(errors: Tensor, std: Tensor) -> Tensor:
    return 0.5 * tf.square(errors / std) + tf.log(std) + 0.5 * math.log(2 * math.pi)


def as_std(unbounded: Tensor) -> Tensor:
    return _LEAST_STD + tf.nn.softplus(unbounded + 0.5)


def tanh_layers(x: Tensor, widths: Sequence[int]) -> Tensor:
    for index, width in enumerate(widths, 1):
        x = tf.tanh(dense(x, f"fc{index}", width, 1.0))
    return x


class Part:
    """A subclass's `_build` calls each of its graph's functions once, which makes its `variables`."""

    _name: str

    def __init__(self, units: Units, config: Config | None = None) -> None:
        self.units, self.config = units, config or Config()
        with in_graph_mode():
            self._session = SessionFinder()()
            with model_scope(self._name) as self.variables:
                self._scope = tf.get_variable_scope()
                self._build()
            self._session.run([variable.initializer for variable in self.variables.values()])

    def _build(self) -> None:
        raise NotImplementedError

    def get_trainable_variables(self) -> list[tf.Variable]:
        return list(self.variables.values())

    def get_weights(self) -> dict[str, np.ndarray]:
        return self._session.run(self.variables)

    @contextlib.contextmanager
    def _sharing(self) -> Iterator[None]:
        with tf.variable_scope(self._scope, reuse=tf.AUTO_REUSE):
            yield

    def _standardized(self, states: Tensor) -> Tensor:
        return tf.clip_by_value((states - self.units.mean) / self.units.std, -INPUT_LIMIT, INPUT_LIMIT)

    def _checked(self, states: ArrayLike) -> np.ndarray:
        states = np.asarray(states, np.float32)
        if states.shape[-1:] != self.units.mean.shape or not states.size:
            raise UsageError(
                f"The VAE takes states of {len(self.units.mean)} numbers, not an array of shape {states.shape}. "
                "Give it data of the kind that it was trained on."
            )
        return states

    def _run(self, feed: dict[Tensor, np.ndarray], fetches: Sequence[Tensor]) -> list[np.ndarray]:
        """Row by row, a bounded number at a time."""
        calls, rows = calls_of(self._session), len(next(iter(feed.values())))
        parts = [
            calls.run({key: values[first : first + _ROWS_A_CALL] for key, values in feed.items()}, fetches)
            for first in range(0, rows, _ROWS_A_CALL)
        ]
        return [np.concatenate(own) for own in zip(*parts, strict=True)]


class Encoder(Part):
    """A bidirectional LSTM, whose outputs are averaged over time to give a Gaussian over embeddings."""

    _name = "encoder"

    def _build(self) -> None:
        self._windows = tf.placeholder(tf.float32, [None, None, len(self.units.mean)])
        self._posterior = self(self._windows)

    def __call__(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the deviation. [B, T, D] -> [B, Z], [B, Z]."""
        with self._sharing():
            x = tf.transpose(self._standardized(windows), [1, 0, 2])
            for layer in range(1, self.config.lstm_layers + 1):
                backward = tf.reverse(self._lstm(tf.reverse(x, [0]), f"backward{layer}"), [0])
                x = tf.concat([self._lstm(x, f"forward{layer}"), backward], axis=2)
            summary, size = tf.reduce_mean(x, axis=0), self.config.latent_size
            # It starts out sure, or the decoders would learn to ignore the noise before there is anything in it.
            return dense(summary, "mean", size, 1.0), tf.nn.softplus(dense(summary, "std", size, 0.1) - 2) + 1e-4

    def _lstm(self, x: Tensor, scope: str) -> Tensor:
        """As one operation for the whole sequence, since a step's dozens cost more than its arithmetic."""
        size = self.config.lstm_size
        with tf.variable_scope(scope):
            rows = cast(int, x.shape[2]) + size
            kernel = tf.get_variable("kernel", initializer=np.float32(np.random.randn(rows, 4 * size) / rows**0.5))
            bias = constant_variable("bias", [4 * size])
        blank, unused = tf.zeros([tf.shape(x)[1], size]), tf.zeros([size])
        peepholes = dict.fromkeys(("wci", "wcf", "wco"), unused)
        steps = tf.shape(x, out_type=tf.int64)[0]
        return tf.raw_ops.BlockLSTM(
            seq_len_max=steps, x=x, cs_prev=blank, h_prev=blank, w=kernel, b=bias, cell_clip=-1, **peepholes
        ).h

    def posterior(self, states: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The mean and deviation of a clip's embedding: [T, D] -> [Z], or for a batch [B, T, D] -> [B, Z].

        It has only ever read windows, so for a longer clip these are the means over windows that overlap by half.
        """
        states = self._checked(states)
        if states.ndim not in (2, 3):
            raise UsageError(f"An embedding is of [steps, state] or [clips, steps, state], not {states.shape}.")
        steps = states.shape[-2]
        length = min(steps, self.config.window)
        firsts = np.linspace(0, steps - length, math.ceil(2 * steps / length) - 1).round().astype(int)
        windows = states[..., firsts[:, None] + np.arange(length), :]
        found = self._run({self._windows: windows.reshape(-1, *windows.shape[-2:])}, self._posterior)
        mean, std = (own.reshape(*windows.shape[:-2], -1).mean(axis=-2) for own in found)
        return mean, std

    def get_laten_vector(self, states: ArrayLike, stochastic: bool = False) -> np.ndarray:
        """The embedding: the mean of `posterior`, or a draw from it."""
        mean, std = self.posterior(states)
        return np.float32(np.random.normal(mean, std)) if stochastic else mean  # type: ignore[return-value]

    get_latent_vector = get_laten_vector

    def fingerprint(self) -> int:
        """It changes whenever the weights do."""
        return zlib.crc32(b"".join(weights.tobytes() for weights in self.get_weights().values()))


class Decoder(Part):
    """A subclass has `mean(states, z)`, and `neglogp(states, z, what followed)` for each row."""

    def _build(self) -> None:
        self._states = tf.placeholder(tf.float32, [None, len(self.units.mean)])
        self._z = tf.placeholder(tf.float32, [None, self.config.latent_size])
        self._mean = self.mean(self._states, self._z)

    def mean(self, states: Tensor, z: Tensor) -> Tensor:
        raise NotImplementedError

    def predict(self, states: ArrayLike, embedding: ArrayLike) -> np.ndarray:
        """The mean for one state or many, from those and an embedding alone: one for all, or one for each."""
        states, size = self._checked(states), self.config.latent_size
        if np.shape(embedding) not in ((size,), (1, size), (*states.shape[:-1], size)):
            raise UsageError(f"Give one embedding of {size} numbers, or one a state, not shape {np.shape(embedding)}.")
        rows = states.reshape(-1, states.shape[-1])
        z = np.broadcast_to(np.reshape(embedding, (-1, size)), (len(rows), size))
        return self._run({self._states: rows, self._z: z}, [self._mean])[0].reshape(*states.shape[:-1], -1)

    def _inputs(self, states: Tensor, z: Tensor) -> Tensor:
        return tf.concat([self._standardized(states), tf.clip_by_value(z, -INPUT_LIMIT, INPUT_LIMIT)], axis=1)


class StateDecoder(Decoder):
    """It models the change of state, in `units.change`, so that it starts by predicting none."""

    _name = "state_decoder"

    def _context(self, states: Tensor, z: Tensor, noise: Tensor | None = None) -> list[Tensor]:
        """Features, a first guess at the change, and its deviation before `as_std`. `noise` [B, 2, D] is for training.

        A few clips are soon learnt by heart, from any one pose. So the layers get a noisy state, and the embedding
        gates them. Beside them is a linear map, with less noise, which is what carries over to other performers.
        """
        size = len(self.units.mean)
        x, z = tf.split(self._inputs(states, z), [size, -1], axis=1)
        for_layers, for_map = (x, x) if noise is None else (x + noise[:, 0], x + _NOISE_FOR_THE_MAP * noise[:, 1])
        features = tanh_layers(tf.concat([for_layers, z], axis=1), self.config.state_hidden)
        features *= dense(z, "gate", self.config.state_hidden[-1], 1.0)
        guess = dense(tf.concat([for_map, features], axis=1), "change", size, 0.01)
        return [features, guess, dense(z, "std", size, 0.01)]

    def squared_weights(self) -> Tensor:
        """Half the sum of squares of the weights between a state and the guess."""
        kernels = (own for name, own in self.variables.items() if re.search(r"/(fc\d+|change)/kernel", name))
        return tf.add_n(list(map(tf.nn.l2_loss, kernels)))


class MlpStateDecoder(StateDecoder):
    """A Gaussian over the next state, whose deviations depend on the embedding."""

    def mean(self, states: Tensor, z: Tensor) -> Tensor:
        with self._sharing():
            return states + self.units.change * self._context(states, z)[1]

    def neglogp(self, states: Tensor, z: Tensor, changes: Tensor, noise: Tensor | None = None) -> Tensor:
        with self._sharing():
            _, mean, spread = self._context(states, z, noise)
        return tf.reduce_sum(gaussian_neglogp(changes - mean, as_std(spread)), axis=1)


class ActionDecoder(Decoder):
    """The behaviour-cloning policy: a Gaussian over continuous actions, and else a choice for each of their parts."""

    _name = "action_decoder"

    def _build(self) -> None:
        if not self.units.has_actions:
            raise UsageError("These clips have no actions, so there is no action decoder.")
        super()._build()

    def _outputs(self, states: Tensor, z: Tensor) -> Any:
        """The logits of each part, or the mean and deviation in units of `action_scale`."""
        with self._sharing():
            features = tanh_layers(self._inputs(states, z), self.config.action_hidden)
            if self.units.action_scale is None:
                sizes = list(map(len, self.units.choices or ()))
                return tf.split(dense(features, "final", sum(sizes), 0.01), sizes, axis=1)
            size = self.units.action_scale.shape[1]
            return dense(features, "final", size, 0.01), as_std(constant_variable("std", [size]))

    def mean(self, states: Tensor, z: Tensor) -> Tensor:
        """Of discrete actions, the likeliest."""
        outputs, scale = self._outputs(states, z), self.units.action_scale
        if scale is not None:
            self.std = outputs[1]
            return scale[0] + scale[1] * outputs[0]
        pairs = zip(self.units.choices or (), outputs, strict=True)
        return tf.stack([tf.gather(values, tf.argmax(logits, axis=1)) for values, logits in pairs], axis=1)

    def neglogp(self, states: Tensor, z: Tensor, actions: Tensor) -> Tensor:
        outputs, scale = self._outputs(states, z), self.units.action_scale
        if scale is not None:
            return tf.reduce_sum(gaussian_neglogp((actions - scale[0]) / scale[1] - outputs[0], outputs[1]), axis=1)
        taken = [tf.equal(actions[:, part, None], np.float32(own)) for part, own in enumerate(self.units.choices or ())]
        logp = tf.concat(list(map(tf.nn.log_softmax, outputs)), axis=1)
        return -tf.reduce_sum(tf.cast(tf.concat(taken, axis=1), tf.float32) * logp, axis=1)
