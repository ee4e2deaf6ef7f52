"""The branching Q-network: a trunk, a stream of advantages for each dimension of the action, and one of the value."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor, Variable

from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.algorithms.dqn.branching import FAR_BELOW, Branches, padded
from baselines_repro.core.errors import UsageError
from baselines_repro.core.networks.encoders import encode_parts
from baselines_repro.core.networks.inputs import TensorNest, as_vector
from baselines_repro.core.networks.layers import constant_variable, numbered
from baselines_repro.deepq.models import cnn_to_mlp, mlp

__all__ = ["AGGREGATORS", "cnn_to_mlp", "mlp", "mlp_branching"]

AGGREGATORS = ("reduceLocalMean", "reduceLocalMax", "reduceGlobalMean", "reduceGlobalMax", "naive")

Layers = list[tuple[Variable, Variable]]  # the weight and the bias of each


@originals.switches
def mlp_branching(
    hiddens_common: Sequence[int] = (),
    hiddens_actions: Sequence[int] = (),
    hiddens_value: Sequence[int] = (),
    independent: bool = False,
    num_action_branches: int | None = None,
    dueling: bool = True,
    aggregator: str | None = "reduceLocalMean",
    distributed_single_stream: bool = False,
    *,
    own_state_values: bool = True,
    features: Callable[[TensorNest], Tensor] = encode_parts,
) -> Callable[..., Branches]:
    """A Q-function for `num_action_branches` branches, of ReLU layers with these widths.

    `deepq_branching.learn` describes the settings.
    `features` goes before the trunk's layers, as `common.models.cnn()` can.

    The function takes the number of bins of all branches together, or a list of each one's.
    """
    if independent and distributed_single_stream:
        raise UsageError("Independent branches share no layer, so they cannot be one stream. Choose one of the two.")
    return _Network(
        trunk=check.widths("hiddens_common", hiddens_common),
        actions=check.widths("hiddens_actions", hiddens_actions),
        value=check.widths("hiddens_value", hiddens_value),
        independent=check.switch("independent", independent),
        count=check.count("num_action_branches", num_action_branches),
        aggregator=check.one_of("aggregator", aggregator, AGGREGATORS) if check.switch("dueling", dueling) else None,
        single_stream=check.switch("distributed_single_stream", distributed_single_stream),
        own_values=check.switch("own_state_values", own_state_values),
        features=features,
    )


@dataclass(frozen=True, kw_only=True)
class _Network:
    trunk: list[int]
    actions: list[int]
    value: list[int]
    independent: bool
    count: int
    aggregator: str | None  # None without dueling
    single_stream: bool
    own_values: bool
    features: Callable[[TensorNest], Tensor]

    def __call__(self, inpt: TensorNest, num_actions: int | Sequence[int], scope: str, reuse: bool = False) -> Branches:
        sizes, copies = self._sizes(num_actions), self.count if self.independent else 1
        with tf.variable_scope(scope, reuse=reuse):
            with tf.variable_scope("common_net"):
                x = as_vector(self.features(inpt))
            inputs = cast(int, x.shape[1])
            trunks = _streams("common_net", inputs, [self.trunk] * copies)
            width, outputs = [inputs, *self.trunk][-1], [sum(sizes)] if self.single_stream else sizes
            advantages = _streams("action_value", width, [[*self.actions, size] for size in outputs])
            values = _streams("state_value", width, [[*self.value, 1]] * copies) if self.aggregator else []

        def q_of(branches: Sequence[int]) -> Tensor:
            """[len(branches), B, bins]."""
            own = branches if self.independent else [0]
            hidden = _forward(x[None], [trunks[index] for index in own], linear_end=False)
            if self.single_stream:
                parts = tf.split(_forward(hidden, advantages)[0], sizes, axis=1)
                q = tf.stack([padded(part, max(sizes)) for part in parts])
            else:
                q = _forward(hidden, [advantages[index] for index in branches])
            if not self.aggregator:
                return q
            if self.independent and not self.own_values:
                own, hidden = [0], _forward(x[None], trunks[:1], linear_end=False)
            value = _forward(hidden, [values[index] for index in own])
            return value + _centred(q, self.aggregator, [sizes[index] for index in branches])

        together = q_of(range(self.count))
        branches = [together[index, :, :size] for index, size in enumerate(sizes)]
        equal = len(set(sizes)) == 1
        head = tf.reshape(tf.transpose(together, [1, 0, 2]), [-1, sum(sizes)]) if equal else tf.concat(branches, axis=1)
        if not self.single_stream and "Global" not in str(self.aggregator):
            # Built apart, each depends only on its own variables, which matters to the losses that train them apart.
            branches = [q_of([index])[0] for index in range(self.count)]
        return Branches(branches, head)

    def _sizes(self, num_actions: int | Sequence[int]) -> list[int]:
        given = np.asarray(num_actions)
        sizes = (given if given.ndim else np.full(self.count, given // self.count)).tolist()
        if len(sizes) != self.count or sum(sizes) != np.sum(num_actions):
            raise UsageError(
                f"The network has num_action_branches={self.count}, which does not fit {num_actions} bins. "
                "Make that the number of the action's dimensions."
            )
        if len(set(sizes)) > 1 and "Global" in str(self.aggregator):
            raise UsageError(f"{self.aggregator} compares branches bin by bin, so they must be equal. Use a Local one.")
        return sizes


def _streams(scope: str, inputs: int, widths: Sequence[Sequence[int]]) -> list[Layers]:
    """The variables of several streams, whose layers are numbered on from one to the next."""
    names: Iterator[str] = (f"{scope}/{numbered('fully_connected', index)}" for index in itertools.count())

    def layer(fan_in: int, fan_out: int) -> tuple[Variable, Variable]:
        name = next(names)
        return tf.get_variable(f"{name}/weights", [fan_in, fan_out]), constant_variable(f"{name}/biases", [fan_out])

    return [[layer(*fans) for fans in itertools.pairwise([inputs, *own])] for own in widths]


def _forward(x: Tensor, streams: Sequence[Layers], linear_end: bool = True) -> Tensor:
    """S streams as one batched product a layer. [S or 1, B, D] -> [S, B, the widest's outputs]."""
    for depth, layers in enumerate(zip(*streams, strict=True), 1):
        widest = max(bias.shape[0] for _, bias in layers)
        weights, biases = (tf.stack([padded(part, widest) for part in parts]) for parts in zip(*layers, strict=True))
        x = tf.matmul(x, weights) + biases[:, None]
        x = x if linear_end and depth == len(streams[0]) else tf.nn.relu(x)
    return x


def _centred(advantages: Tensor, aggregator: str, sizes: Sequence[int]) -> Tensor:
    """[N, B, bins], in which the bins that a branch lacks are 0."""
    counts = np.array(sizes, np.float32)[:, None, None]
    match aggregator:
        case "reduceLocalMean":
            return advantages - tf.reduce_sum(advantages, axis=2, keepdims=True) / counts
        case "reduceLocalMax":
            lacking = np.float32(FAR_BELOW) * (np.arange(max(sizes)) >= counts)
            return advantages - tf.reduce_max(advantages + lacking, axis=2, keepdims=True)
        case "reduceGlobalMean":
            return advantages - tf.reduce_mean(advantages, axis=0, keepdims=True)
        case "reduceGlobalMax":
            return advantages - tf.reduce_max(advantages, axis=0, keepdims=True)
    return advantages
