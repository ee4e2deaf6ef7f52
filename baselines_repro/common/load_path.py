"""Internal: the network and its settings, which a `learn` records in its files and takes from its `load_path`."""

import functools
import inspect
import os
import re
import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

import tensorflow.compat.v1 as tf

from baselines_repro.common import models, policies
from baselines_repro.core import originals, run_context
from baselines_repro.core.checkpoints.archive import Location, blaming, was_not_saved
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.networks.layers import ACTIVATIONS

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

# The parameters that some `learn` has by name, and that decide which variables its model has.
_OF_THE_MODEL = (
    *("normalize_observations", "normalize_returns", "popart", "normalize_values", "use_value_network"),
    *("num_actions_pad", "independent", "dueling", "num_layers", "num_hidden", "max_options"),
)
_BY_OPERATION = {name.title().replace("_", ""): name for name in ACTIVATIONS}


def with_saved_network(learn: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """What the caller leaves out is taken from the file. What contradicts it is refused when the weights are loaded."""
    signature = inspect.signature(learn)

    @functools.wraps(learn)
    def completed(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        algorithm = sys.modules[learn.__module__]
        given: dict[str, Any] = dict(zip(signature.parameters, args, strict=False)) | kwargs
        saved = {} if given.get("load_path") is None else _network_in(given["load_path"])
        if saved.get("name") and not {"network", "q_func"} & given.keys():
            kwargs["network"] = given["network"] = saved["name"]
        network = given.get("network", signature.parameters["network"].default)
        if network is None or network is inspect.Parameter.empty:
            return learn(*args, **kwargs)
        taken = {name: value for name, value in saved_settings(algorithm, network, saved).items() if name not in given}
        kwargs.update(taken)
        with run_context.using(network=_description(algorithm, network, given | taken)):
            return learn(*args, **kwargs)

    return completed


def network_settings(algorithm: ModuleType, network: str | Callable[..., Any]) -> dict[str, Any] | None:
    """An algorithm has a `_network_settings` of its own unless it passes those on to `build_policy`."""
    return getattr(algorithm, "_network_settings", policies._network_settings)(network)


def _defaults(algorithm: ModuleType, network: str | Callable[..., Any]) -> dict[str, Any]:
    """A module's `_OF_TRAINING` names those of its `_network_settings` that leave the policy as it is."""
    parameters, left_out = inspect.signature(algorithm.learn).parameters, getattr(algorithm, "_OF_TRAINING", ())
    named = {name: parameters[name].default for name in _OF_THE_MODEL if name in parameters}
    others = {
        name: value for name, value in (network_settings(algorithm, network) or {}).items() if name not in left_out
    }
    return originals.defaults(named | others, algorithm.__name__)


def _name_of(network: str | Callable[..., Any]) -> str | None:
    return network if isinstance(network, str) else None


def _description(algorithm: ModuleType, network: str | Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    given = {**given, **overrides} if isinstance(overrides := given.get("override_params"), Mapping) else given
    settings = {name: given.get(name, default) for name, default in _defaults(algorithm, network).items()}
    # Our own networks take an activation by name too.
    is_stock = getattr(models.mapping.get(_name_of(network) or ""), "__module__", None) == models.__name__
    names = {id(function): name for name, function in ACTIVATIONS.items() if is_stock}
    known = {name: names.get(id(own), own) for name, own in settings.items() if own is not inspect.Parameter.empty}
    return {"name": _name_of(network), "settings": known}


def saved_settings(
    algorithm: ModuleType, network: str | Callable[..., Any], saved: Mapping[str, Any]
) -> dict[str, Any]:
    """Those of a `saved_network` that this algorithm can give to this network."""
    if not saved or saved["name"] != _name_of(network):
        return {}
    known = _defaults(algorithm, network)
    return {name: value for name, value in saved["settings"].items() if name in known and not was_not_saved(value)}


def _network_in(source: Location) -> dict[str, Any]:
    if isinstance(source, str | os.PathLike):
        return saved_network(read_any(source), source)
    start, contents = source.tell(), read_any(source)
    source.seek(start)
    return saved_network(contents, source)


def saved_network(contents: Mapping[str, Any], source: Location) -> dict[str, Any]:
    """`{"name": ..., "settings": ...}` as far as a file tells, or else nothing."""
    if "acting" not in contents and "network" not in contents:
        return {}
    with blaming(source):
        if stock := "stable_api" in contents and contents["stable_api"]["policy"]["stock"]:
            settings = contents["stable_api"]["settings"] | stock["kwargs"]
            return {"name": str(settings.get("feature_extraction", "mlp")), "settings": settings}
        if network := contents.get("network"):
            return {"name": _name_of(network["name"]), "settings": dict(network["settings"])}
        return _mlp_in(contents["acting"], contents["variables"])


def _mlp_in(acting: Mapping[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
    """A file without a record of its network still shows one that is `mlp`."""
    layers = acting.get("head", [])
    used = acting.get("weights") or [layer.get("bias", "") for layer in layers]
    biases = sorted(name for name in used if re.search(r"/mlp_fc\d+/b:0$", name))
    if not biases:
        return {}
    settings = {
        "num_layers": len({name.split("/")[-2] for name in biases}),
        "num_hidden": len(variables[biases[0]]),
        "layer_norm": any("/LayerNorm/" in name for name in used),
        "value_network": "copy" if any("/vf/mlp_fc0/" in name for name in variables) else None,
    }
    if layers:
        operation = layers[-2].get("activation") if biases[-1] != layers[-1]["bias"] else layers[-1]["activation"]
        settings["normalize_observations"] = "sums" in layers[0]
    else:
        operation = _activation_after(acting["weights"][biases[0]], tf.GraphDef.FromString(acting["nodes"].tobytes()))
    activation = {"activation": _BY_OPERATION[operation]} if operation in _BY_OPERATION else {}
    return {"name": "mlp", "settings": settings | activation}


def _activation_after(tensor: str, graph: tf.GraphDef) -> str | None:
    reached = {tensor.partition(":")[0]}
    for node in graph.node:
        if any(name.partition(":")[0] in reached for name in node.input):
            if node.op in (*_BY_OPERATION, "MatMul"):
                return node.op
            reached.add(node.name)
    return None
