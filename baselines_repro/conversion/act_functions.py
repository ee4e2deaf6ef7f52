"""The act functions that Baselines and the branching agents pickled, and checkpoints of their Q-networks."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from baselines_repro import deepq
from baselines_repro.common.models import get_network_builder
from baselines_repro.conversion import layouts, tasks
from baselines_repro.conversion.layouts import Variables
from baselines_repro.core import registry
from baselines_repro.core.acting.choices import Bins
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.checkpoints.pickles import StandIn
from baselines_repro.core.checkpoints.unpickled import as_function, as_plain, as_space
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.networks import q_values
from baselines_repro.core.networks.inputs import as_vector
from baselines_repro.core.networks.layers import Activation, as_activation
from baselines_repro.core.saved.policy import EnvDescription, Given

_LAYERS = r"fully_connected(?:_(\d+))?/biases"


def converted(source: Location, old: Mapping[str, Any], given: Given) -> dict[str, Any]:
    arguments, variables = old["act"], _in_usual_scope(old["variables"])
    layouts.refuse_activation(given.activation, source)
    seen = getattr(as_function(arguments.get("make_obs_ph")), "closure", {})
    observations = _space(seen, "observation_space") or _inputs_of(seen, variables, given, source)
    q_func = given.network or _pickled_q_func(arguments["q_func"], variables, source)
    count, branches = as_plain([arguments["num_actions"], arguments.get("num_action_streams")])
    actor = _actor(observations, q_func, count, branches)
    actions = _space(seen, "action_space")
    if given.env is not None:
        with tasks.opened(given, observations, "copies") as venv:
            actor.env_description, actions = EnvDescription.of(venv), venv.action_space
    if branches and isinstance(actions, spaces.Box) and actions.low.size == branches:
        actor.chooser = Bins(actions, count // branches)
    return _with_weights(actor, variables, source)


def from_checkpoint(source: Location, old: Mapping[str, Any], given: Given, venv: VecEnv) -> dict[str, Any]:
    variables = _in_usual_scope(old["variables"])
    if not isinstance(venv.action_space, spaces.Discrete):
        raise UsageError(
            f"{source} is a checkpoint of a Q-network, but this task's actions are not Discrete. Name its own task; "
            "or, for branching DQN, pass it to run as --load_path with its settings."
        )
    if given.network:
        layouts.refuse_activation(given.activation, source)
    q_func = given.network or _q_func(variables, given.activation, {}, source)
    actor = _actor(venv.observation_space, q_func, int(venv.action_space.n), branches=None)
    actor.env_description = EnvDescription.of(venv)
    actor.env_description.load_statistics(old["normalizer"], source)
    return _with_weights(actor, variables, source)


def _in_usual_scope(variables: Variables) -> Variables:
    scope = next(name.removesuffix("eps:0") for name in variables if name.endswith("/eps:0"))
    return {
        name.replace(scope, "deepq/", 1) if name.startswith(scope) else name: own for name, own in variables.items()
    }


def _space(closure: Mapping[str, Any], role: str) -> spaces.Space | None:
    """`make_obs_ph` held the observations' space, or in earlier releases the whole environment."""
    match closure:
        case {"env": StandIn(state=dict(state))} if state.get(role) is not None:
            return as_space(state[role])
    return as_space(closure[role]) if role in closure else None


def _inputs_of(closure: Mapping[str, Any], variables: Variables, given: Given, source: Location) -> spaces.Space:
    """The observations, where the file has no space: by their shape, by the task, or by the first dense layer."""
    if "observation_space_shape" in closure:
        shape = as_plain(closure["observation_space_shape"])
    elif given.env is not None:
        with tasks.opened(given, None, "copies") as venv:
            return venv.observation_space
    else:
        own = layouts.under(variables, "deepq/q_func/")
        firsts = ("fully_connected/weights", "common_net/fully_connected/weights", "mlp_fc0/w")
        shape = next((own[name].shape[:1] for name in firsts if name in own), None)
    if shape is None or np.prod(shape, dtype=float) > 2**24:
        raise UsageError(f"{source} does not record its observations. Name its task: --env ID, or env=.")
    return spaces.Box(-np.inf, np.inf, shape)


def _pickled_q_func(pickled: object, variables: Variables, source: Location) -> Callable:
    """A stock one is known by the file that its code came from, and has its settings in its closure."""
    function = as_function(pickled)
    inner = function and as_function(function.closure.get("network"))
    is_stock = function and function.file.endswith("deepq/models.py")
    if not (function and is_stock) or (
        "network" in function.closure and not (inner and inner.file.endswith("common/models.py"))
    ):
        raise layouts.unknown_network(source, "Q-function as q_func= to load_act, or")
    settings = as_plain({name: own for name, own in (inner or function).closure.items() if name != "network"})
    if "num_action_branches" in settings:
        return registry.algorithm_module("bdq", "models").mlp_branching(**settings)
    if "convs" in settings and not inner:
        return deepq.models.cnn_to_mlp(**settings)
    activation = settings.get("activation", {"activation": None if inner else "relu"})
    if "activation" not in activation:
        raise layouts.unknown_network(source, "Q-function as q_func= to load_act, or")
    more = {"convs": settings["convs"]} if "convs" in settings else settings.get("conv_kwargs", {})
    return _q_func(variables, activation["activation"], more, source)


def _q_func(
    variables: Variables, activation: Activation | str | None, more: Mapping[str, Any], source: Location
) -> Callable:
    own = layouts.under(variables, "deepq/q_func/")
    if plain := layouts.widths(own, _LAYERS):
        function = as_activation(layouts.required_activation(activation, source, "relu"))
        norm = "LayerNorm/beta" in own
        return deepq.models._in_scope(lambda x, count: q_values.stream(as_vector(x), plain[:-1], count, norm, function))
    settings = layouts.trunk(own, activation, source) | dict(more)
    network = get_network_builder(settings.pop("network"))(**settings)
    hiddens, dueling = layouts.widths(own, f"action_value/{_LAYERS}")[:-1], any("state_value" in name for name in own)
    return deepq.models.build_q_func(network, hiddens, dueling, "action_value/LayerNorm/beta" in own)


def _actor(observations: spaces.Space, q_func: Callable, count: int, branches: int | None) -> Any:
    def make_input(name: str) -> deepq.ObservationInput:
        return deepq.ObservationInput(observations, name)

    if branches:
        return registry.algorithm_module("bdq", "build_graph").build_act(make_input, q_func, count, branches)._act
    return deepq.build_act(make_input, q_func, count)._act


def _with_weights(actor: Any, variables: Variables, source: Location) -> dict[str, Any]:
    """The file keeps the target network and the optimiser too, for training to go on from."""
    actor.weights.refuse_leftovers({name: None for name in variables if name.startswith("deepq/q_func/")}, source)
    actor.weights.set(variables, required=actor.weights.variables, source=source)
    contents = actor.contents()
    return contents | {"variables": {**variables, **contents["variables"]}}
