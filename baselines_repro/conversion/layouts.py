"""Baselines' stock networks, told from the names and shapes of their variables."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from baselines_repro.core.errors import UsageError
from baselines_repro.core.networks.layers import Activation

Variables = Mapping[str, np.ndarray]


def under(variables: Variables, scope: str) -> dict[str, np.ndarray]:
    """Those whose names begin with `scope`, without that and without their ":0"."""
    return {name[len(scope) : -2]: value for name, value in variables.items() if name.startswith(scope)}


def widths(variables: Variables, pattern: str) -> list[int]:
    """Of the layers whose biases match, in the order of the number that the pattern's group finds."""
    found = ((re.fullmatch(pattern, name), bias) for name, bias in variables.items())
    return [size for _, size in sorted((int(match[1] or 0), bias.size) for match, bias in found if match)]


def required_activation(activation: Activation | str | None, source: object, usual: str) -> Activation | str:
    if activation is None:
        raise UsageError(
            f"{source} does not record the activation of its dense layers. Name it: --activation {usual}, or "
            f"activation={usual!r}, if it was left at Baselines' default."
        )
    return activation


def refuse_activation(activation: Activation | str | None, source: object) -> None:
    if activation is not None:
        raise UsageError(f"The network of {source} leaves no activation to choose. Leave that out.")


def unknown_network(source: object, what: str) -> UsageError:
    return UsageError(
        f"{source} is of a network that is not one of Baselines' own, and a file's code is never run. "
        f"Give its {what} again: --network module:name, or network=."
    )


def trunk(variables: Variables, activation: Activation | str | None, source: object) -> dict[str, Any]:
    """The `network` and its settings, from the variables in its scope."""
    if dense := widths(variables, r"mlp_fc(\d+)/b"):
        own = {"num_layers": len(dense), "num_hidden": dense[0], "layer_norm": "LayerNorm/beta" in variables}
        return {"network": "mlp", "activation": required_activation(activation, source, "tanh"), **own}
    refuse_activation(activation, source)
    memory = next((name for name in ("lstm", "lnlstm") if f"{name}/wh" in variables), None)
    recurrent = {"nlstm": len(variables[f"{memory}/wh"]), "layer_norm": memory == "lnlstm"} if memory else {}
    if "layer_0/kernel" in variables:
        return {"network": "impala_cnn_lstm" if memory else "impala_cnn"}
    if "convnet/Conv/weights" in variables:
        return {"network": "conv_only"}
    if "c1/w" in variables:
        name = "cnn_lstm" if memory else "cnn" if "c3/w" in variables else "cnn_small"
        return {"network": name, "one_dim_bias": variables["c1/b"].ndim == 1, **recurrent}
    if not memory:
        raise unknown_network(source, "function")
    return {"network": "lstm", **recurrent}
