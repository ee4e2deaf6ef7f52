"""An entry of the zoo, which is for one of Stable Baselines' classes, as a config for `run`."""

import ast
from collections.abc import Mapping
from typing import Any

from baselines_repro.commands import spellings
from baselines_repro.core import flags
from baselines_repro.core.errors import UsageError, suggestion

# An entry names only what differs from its class's defaults, so these stand in where `run`'s are others.
CLASS_DEFAULTS: dict[str, dict[str, Any]] = {
    "ppo2": {"nsteps": 128, "ent_coef": 0.01, "lr": 2.5e-4, "nminibatches": 4, "noptepochs": 4, "cliprange": 0.2},
    "a2c": {"vf_coef": 0.25, "lrschedule": "constant"},
    "acktr": {"vf_coef": 0.25, "nsteps": 20, "is_async": False},
    "acer": {"buffer_size": 5000, "replay_start": 1000, "lrschedule": "linear"},
    "trpo_mpi": {"timesteps_per_batch": 1024, "max_kl": 0.01, "lam": 0.98, "cg_damping": 0.01, "gamma": 0.99}
    | {"vf_stepsize": 3e-4, "vf_iters": 3, "normalize_observations": False},
    "deepq": {"gamma": 0.99, "lr": 5e-4, "buffer_size": 50_000, "train_freq": 1, "learning_starts": 1000}
    | {"target_network_update_freq": 500, "prioritized_replay": False, "exploration_final_eps": 0.02},
    "ddpg": {"normalize_observations": False, "tau": 0.001, "batch_size": 128, "critic_l2_reg": 0.0}
    | {"buffer_size": 50_000, "noise_type": "none"},
    "sac": {},
    "td3": {},
}
_RENAMED = {"async_eigen_decomp": "is_async", "correction_term": "c", "enable_popart": "popart"}
# Each policy that the zoo names: `run`'s network, and the arguments of the policy's class.
_POLICIES: dict[str, tuple[str, dict[str, Any]]] = {
    "MlpPolicy": ("mlp", {}),
    "LnMlpPolicy": ("mlp", {"layer_norm": True}),
    "CnnPolicy": ("cnn", {}),
    "CustomMlpPolicy": ("mlp", {"layers": [16]}),
    "CustomDQNPolicy": ("mlp", {"layers": [64], "layer_norm": True}),
    "CustomSACPolicy": ("mlp", {"layers": [256, 256]}),
}


def as_config(algorithm: str, task: str, entry: Mapping[str, Any]) -> dict[str, Any]:
    if algorithm not in CLASS_DEFAULTS:
        raise UsageError(f"The zoo's settings cannot be used with {algorithm}. They suit {', '.join(CLASS_DEFAULTS)}.")
    rest = {str(name).lower(): _literal(value) for name, value in entry.items()}
    wrappers = rest.pop("env_wrapper", [])
    config: dict[str, Any] = {
        "alg": algorithm,
        "env": task,
        "wrapper": list(map(str, wrappers if isinstance(wrappers, list) else [wrappers])),
    }
    for name, flag in (("n_timesteps", "num_timesteps"), ("n_envs", "num_env"), ("frame_stack", "frame_stack")):
        config[flag] = rest.pop(name, None)
    config["num_env"] = config["num_env"] or 1
    config |= _normalizing(rest.pop("normalize", False))
    config["network"], network = _network(
        algorithm, str(rest.pop("policy", "MlpPolicy")), rest.pop("policy_kwargs", {})
    )
    if kind := rest.pop("noise_type", None):
        noise = f"{str(kind).strip().replace('ornstein-uhlenbeck', 'ou')}_{rest.pop('noise_std', None)}"
        rest["noise_type" if algorithm == "ddpg" else "action_noise"] = noise
    if algorithm == "ddpg" and rest.get("random_exploration") == 0:
        del rest["random_exploration"]
    own = spellings.in_own_names(algorithm, {_RENAMED.get(name, name): value for name, value in rest.items()})
    return config | {"settings": CLASS_DEFAULTS[algorithm] | network | own}


def _literal(value: object) -> Any:
    """The zoo evaluated its text. Here only literals are read, also inside `dict(...)`, and `tf.nn.relu` as a name."""

    class Plain(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.AST:
            if ast.unparse(node.func) != "dict" or node.args:
                return node
            return ast.Dict(
                [ast.Constant(own.arg) for own in node.keywords], [self.visit(own.value) for own in node.keywords]
            )

        def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
            return ast.Constant(node.attr.lower()) if ast.unparse(node.value) in ("tf", "tf.nn", "nn") else node

    if not isinstance(value, str):
        return value
    try:
        return ast.literal_eval(Plain().visit(ast.parse(value.strip(), mode="eval")))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return flags.parse_literal(value)


def _normalizing(normalize: object) -> dict[str, Any]:
    if isinstance(normalize, bool):
        return {"normalize": normalize}
    if not isinstance(normalize, dict) or normalize.keys() - {"norm_obs", "norm_reward", "clip_obs", "clip_reward"}:
        raise UsageError(
            f"normalize is true, false, or a dict of norm_obs, norm_reward, clip_obs and clip_reward, not {normalize}."
        )
    return {
        "normalize": True,
        "normalize_keys": None if normalize.get("norm_obs", True) else [],
        "normalize_rewards": None if normalize.get("norm_reward", True) else "none",
        "normalize_clip_obs": normalize.get("clip_obs"),
        "normalize_clip_rewards": normalize.get("clip_reward"),
    }


def _network(algorithm: str, policy: str, arguments: object) -> tuple[str, dict[str, Any]]:
    """`run`'s network and its settings, for the layers that the policy's class would have."""
    if policy not in _POLICIES:
        raise UsageError(f"run has no network for the policy {policy}. {suggestion(policy, _POLICIES)}")
    if not isinstance(arguments, dict):
        raise UsageError(f"policy_kwargs may hold only literals, since no code in a file is run. It is {arguments}.")
    network, own = _POLICIES[policy][0], _POLICIES[policy][1] | arguments
    for name in own.keys() & {"activation_fn", "act_fun"}:
        own["act_fun" if algorithm in ("sac", "td3") else "activation"] = own.pop(name)
    layers = own.pop("net_arch", None) or own.pop("layers", None)
    if network == "cnn" or algorithm in ("sac", "td3"):
        return network, own | ({"layers": layers} if layers else {})
    if algorithm == "deepq":  # Its hidden layers are all in the two heads.
        return network, {"num_layers": 0, "hiddens": layers or [64, 64]} | own
    towers = layers[0] if isinstance(layers, list) and len(layers) == 1 and isinstance(layers[0], dict) else layers
    is_shared = "net_arch" in arguments and not isinstance(towers, dict)
    widths = (
        towers["pi"] if isinstance(towers, dict) and towers.get("pi", 0) == towers.get("vf") else towers or [64, 64]
    )
    if not isinstance(widths, list) or any(width != widths[0] or not isinstance(width, int) for width in widths):
        raise UsageError(
            f"With {algorithm}, run's hidden layers have one width, unlike {layers}. Use its class instead."
        )
    shape = {"num_layers": len(widths), "num_hidden": widths[0]}
    if algorithm == "ddpg":
        return network, shape | {"activation": "relu"} | own
    return network, shape | {"value_network": "shared" if is_shared else "copy"} | own
