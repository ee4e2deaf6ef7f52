"""DQN's earlier order of arguments, and the branching agents' plain dueling network."""

from collections.abc import Sequence
from typing import Any

import tensorflow.compat.v1 as tf

from baselines_repro.core.networks import layers, q_values
from baselines_repro.core.networks.inputs import as_vector
from baselines_repro.deepq import deepq, models
from baselines_repro.legacy.openai import forms
from baselines_repro.legacy.openai.actor_critics import with_own_network


@forms.standing_for(deepq.learn)
def learn(*args: Any, **kwargs: Any) -> Any:
    names = forms.positional_names(deepq.learn)
    if len(args) > 1 and deepq._is_q_func(args[1]):
        names.remove("seed")
    return deepq.learn(**with_own_network(deepq, forms.by_name(names, args, kwargs)))


def mlp_duel(hiddens_common: Sequence[int] = (), hiddens: Sequence[int] = (), dueling: bool = True) -> models.QFunc:
    """ReLU layers that the heads share, and then the heads' own."""

    def network(inputs: Any, num_actions: int) -> Any:
        x = as_vector(inputs)
        with tf.variable_scope("common_net"):
            for index, width in enumerate(hiddens_common):
                x = tf.nn.relu(
                    layers.glorot_dense(x, layers.numbered("fully_connected", index), width, layers.CONTRIB_NAMES)
                )
        return q_values.q_head(x, num_actions, hiddens, dueling)

    return models._in_scope(network)
