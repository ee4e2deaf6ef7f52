"""The table of an algorithm's settings, which `run --alg NAME --help` prints and the manual shows."""

import argparse
import textwrap
from typing import NamedTuple

from baselines_repro.commands import run_setup
from baselines_repro.commands.console import import_tensorflow
from baselines_repro.core import registry
from baselines_repro.core.settings import help_of

_TASK_TYPES = {"mujoco": "MuJoCo", "dm_control": "dm_control", "atari": "Atari"}
_LINE_WIDTH = 120
# The settings of the stock networks and policies, which `learn` functions take as keywords and pass on.
NETWORK_HELP = {
    "value_network": "`shared` or None for the value to use the policy's features, or `copy` for a second network.",
    "normalize_observations": "Standardise observations inside the policy, by running statistics, and clip them to ±5.",
    "update_observation_statistics": "With False, `normalize_observations` keeps no statistics, and only clips.",
    "distribution": "For Box actions: `gaussian` or None, `beta`, `tanh_normal` or `real_nvp`.",
    "always_add_head": "Give the policy a linear head even if its features are as wide as its output.",
    "num_layers": "The number of hidden layers.",
    "num_hid_layers": "The number of hidden layers.",
    "num_hidden": "Units in each hidden layer.",
    "hid_size": "Units in each hidden layer.",
    "layers": "The widths of the hidden layers.",
    "activation": "The hidden layers' activation.",
    "act_fun": "The hidden layers' activation.",
    "layer_norm": "Apply layer normalisation to the hidden layers.",
    "encoders": "For a Dict or Tuple of observations, the encoder of each key.",
    "gaussian_fixed_var": "Learn a deviation of the actions that does not depend on the observation.",
    "nlstm": "Units in the LSTM.",
    "convs": "The convolutions, each as (filters, size, stride).",
    "depths": "The filters in each stage of the IMPALA network.",
    "hiddens": "The widths of the layers between the features and the Q-values.",
    "dueling": "Learn a state value and advantages, in separate heads.",
}


class Row(NamedTuple):
    name: str
    default: str  # followed by the defaults of the task types that have their own
    help: str


def rows(args: argparse.Namespace) -> list[Row]:
    """The settings of the algorithm in `run`'s flags, and then those of its network."""
    import_tensorflow()
    args = argparse.Namespace(**vars(args) | {"env_type": "custom"})
    args.network = run_setup.network_name(args)
    shared, own = (help_of(registry.algorithm_module(name).learn) for name in ("ppo2", args.alg))
    helps = NETWORK_HELP | shared | own
    defaults = run_setup.settings_for(args, {})
    return [Row(name, _defaults(args.alg, name, value), helps.get(name, "")) for name, value in defaults.items()]


def _defaults(alg: str, name: str, default: object) -> str:
    types_by_value: dict[str, list[str]] = {}
    for task_type, label in _TASK_TYPES.items():
        if (value := registry.defaults_for(alg, task_type).get(name, default)) != default:
            types_by_value.setdefault(_as_typed(value), []).append(label)
    others = (f"{', '.join(labels)}: {value}" for value, labels in types_by_value.items())
    return "; ".join([_as_typed(default), *others])


def _as_typed(value: object) -> str:
    return getattr(value, "__name__", str(value))


def as_text(table: list[Row]) -> str:
    """In the layout of argparse's flags."""
    lines = []
    for row in table:
        lines.append(f"  --{row.name} (default: {row.default})")
        lines += textwrap.wrap(row.help, _LINE_WIDTH, initial_indent=" " * 8, subsequent_indent=" " * 8)
    return "\n".join(lines)
