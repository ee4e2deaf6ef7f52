"""Internal: the WaveNet state decoder (van den Oord et al. 2016). It runs along the next state's components."""

import math
from collections.abc import Callable
from typing import cast

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.networks.layers import constant_variable
from gail.vae.networks import StateDecoder, as_std, gaussian_neglogp

# (a layer's number, its inputs, how many components back each tap of its filter lies) -> those taps, side by side
_Taps = Callable[[int, Tensor, list[int]], Tensor]


class WaveNetStateDecoder(StateDecoder):
    """Each component is a mixture of Gaussians, given the state, the embedding and the components before it.

    The filters are the same for all components. So each is also given the dense layers' guess at its change and
    spread, which its Gaussians are relative to, and has a learnt vector that says which component it is.
    """

    def _build(self) -> None:
        self._size, self._weights = len(self.units.mean), dict[str, Tensor]()
        states, z = (tf.placeholder(tf.float32, [None, size]) for size in (self._size, self.config.latent_size))
        self.mixtures(states, z, states)  # The loop in `mean` can use variables, but not make them.
        super()._build()

    def _linear(self, x: Tensor, name: str, width: int, gain: float = 1.0, biased: bool = False) -> Tensor:
        """On the last axis."""
        inputs, shape = cast(int, x.shape[-1]), tf.concat([tf.shape(x)[:-1], [width]], axis=0)
        if name not in self._weights:
            first = np.float32(np.random.randn(inputs, width) * gain / math.sqrt(inputs))
            self._weights[name] = tf.identity(tf.get_variable(f"{name}/kernel", initializer=first))
            if biased or self.config.wavenet.use_biases:
                self._weights[f"{name}/bias"] = tf.identity(constant_variable(f"{name}/bias", [width]))
        y = tf.matmul(tf.reshape(x, [-1, inputs]), self._weights[name])
        y = tf.nn.bias_add(y, self._weights[f"{name}/bias"]) if f"{name}/bias" in self._weights else y
        return tf.ensure_shape(tf.reshape(y, shape), [*x.shape[:-1], width])

    def _offsets(self, width: int, dilation: int) -> list[int]:
        """Taps that would reach back past the first component are left out."""
        return list(range(0, min(width * dilation, self._size), dilation))

    def _conditions(
        self, states: Tensor, z: Tensor, noise: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor, list[Tensor]]:
        """What is known beforehand: the guess and spread [D, B], components' inputs [D, B, R], blocks' [B, 2G]."""
        sizes = self.config.wavenet
        features, guess, spread = self._context(states, z, noise)
        own = tf.transpose(tf.stack([guess, spread], axis=2), [1, 0, 2])
        first = np.float32(0.5 * np.random.randn(self._size, 1, sizes.residual_channels))
        local = self._linear(own, "own", sizes.residual_channels, 0.5) + tf.get_variable("which", initializer=first)
        blocks = len(sizes.dilations)
        shared = self._linear(tf.concat([features, z], axis=1), "shared", 2 * sizes.dilation_channels * blocks, 0.5)
        return tf.transpose(guess), tf.transpose(spread), local, tf.split(shared, blocks, axis=1)

    def _stack(self, surprises: Tensor, local: Tensor, shared: list[Tensor], taps: _Taps) -> list[Tensor]:
        """From how far the component before was from its guess, to the logits, offsets and spreads, each [..., K]."""
        sizes, gated = self.config.wavenet, []
        seen = taps(0, tf.asinh(surprises)[..., None], self._offsets(sizes.initial_filter_width, 1))
        x = local + self._linear(seen, "causal", sizes.residual_channels, 0.5)
        for block, (dilation, condition) in enumerate(zip(sizes.dilations, shared, strict=True), 1):
            seen = taps(block, x, self._offsets(sizes.filter_width, dilation))
            both = self._linear(seen, f"block{block}/filter", 2 * sizes.dilation_channels) + condition
            signal, gate = tf.split(both, 2, axis=-1)
            gated.append(tf.tanh(signal) * tf.sigmoid(gate))
            if block < len(shared):
                x += self._linear(gated[-1], f"block{block}/residual", sizes.residual_channels)
        # The sum of a linear map of each block is one map of them all.
        x = tf.nn.relu(self._linear(tf.concat(gated, axis=-1), "skip", sizes.skip_channels, 2.0))
        x = tf.nn.relu(self._linear(x, "hidden1", sizes.skip_channels, 1.4))
        x = tf.nn.relu(self._linear(x, "hidden2", sizes.quantization_channels, 1.4))
        return tf.split(self._linear(x, "head", 3 * sizes.mixtures, 0.1, biased=True), 3, axis=-1)

    def mixtures(self, states: Tensor, z: Tensor, changes: Tensor, noise: Tensor | None = None) -> list[Tensor]:
        """The logits, means and deviations of all components at once, given the true ones before each. [D, B, K]."""

        def delayed(x: Tensor, steps: int) -> Tensor:
            return tf.pad(x[: self._size - steps], [[steps, 0]] + [[0, 0]] * (x.shape.rank - 1)) if steps else x

        def taps(layer: int, x: Tensor, offsets: list[int]) -> Tensor:
            return tf.concat([delayed(x, offset) for offset in offsets], axis=-1)

        with self._sharing():
            guess, spread, local, shared = self._conditions(states, z, noise)
            logits, offsets, spreads = self._stack(delayed(tf.transpose(changes) - guess, 1), local, shared, taps)
        return [logits, guess[:, :, None] + offsets, as_std(spread[:, :, None] + spreads)]

    def neglogp(self, states: Tensor, z: Tensor, changes: Tensor, noise: Tensor | None = None) -> Tensor:
        logits, means, std = self.mixtures(states, z, changes, noise)
        each = logits - gaussian_neglogp(tf.transpose(changes)[..., None] - means, std)
        return tf.reduce_sum(tf.reduce_logsumexp(logits, axis=2) - tf.reduce_logsumexp(each, axis=2), axis=0)

    def mean(self, states: Tensor, z: Tensor) -> Tensor:
        """One component at a time, each given the means of those before. Layers keep their past, not recompute it."""
        with self._sharing():
            guess, _, local, shared = self._conditions(states, z)

        def decode(index: Tensor, surprise: Tensor, found: tf.TensorArray, pasts: list[tf.TensorArray]) -> tuple:
            def taps(layer: int, x: Tensor, offsets: list[int]) -> Tensor:
                past = pasts[layer] = pasts[layer].write(index, x)
                earlier = [past.read(tf.maximum(index - n, 0)) * tf.cast(index >= n, tf.float32) for n in offsets[1:]]
                return tf.concat([x, *(tf.ensure_shape(own, x.shape) for own in earlier)], axis=-1)

            pasts = list(pasts)
            logits, offsets, _ = self._stack(surprise, local[index], shared, taps)
            surprise = tf.reduce_sum(tf.nn.softmax(logits) * offsets, axis=1)
            return index + 1, surprise, found.write(index, surprise), pasts

        found, *pasts = (tf.TensorArray(tf.float32, self._size, clear_after_read=False) for _ in range(len(shared) + 2))
        first = 0, tf.zeros_like(guess[0]), found, pasts
        _, _, found, _ = tf.while_loop(lambda index, *_: index < self._size, decode, first)
        return states + self.units.change * tf.transpose(guess + found.stack())
