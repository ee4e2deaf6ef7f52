"""What a saved agent is in Stable-Baselines3: a class, its arguments and its weights. It needs no PyTorch."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import spaces
from tensorflow import Tensor

from baselines_repro.core.masks import has_mask
from baselines_repro.core.saved.export.layers import Chain, Layer, NoCounterpartError, chain_of, convolutions_of
from baselines_repro.core.saved.export.networks import network_outputs
from baselines_repro.core.saved.policy import SavedPolicy

_CLASSES = {"ppo2": "PPO", "a2c": "A2C", "sac": "SAC", "td3": "TD3", "deepq": "DQN"}
_MODULES = {"Relu": "ReLU", "Elu": "ELU", "Selu": "SELU", "Relu6": "ReLU6"}  # PyTorch calls the others the same.
_NATURE_CNN = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]  # Filters, side and stride
# The settings that mean the same there, and their names there if those differ.
_OFF_POLICY = "gamma learning_rate buffer_size batch_size learning_starts train_freq"
_SETTINGS = {
    "PPO": "gamma learning_rate n_steps ent_coef vf_coef max_grad_norm lam noptepochs cliprange",
    "A2C": "gamma learning_rate n_steps ent_coef vf_coef max_grad_norm",
    "SAC": f"{_OFF_POLICY} gradient_steps tau target_update_interval ent_coef target_entropy",
    "TD3": f"{_OFF_POLICY} gradient_steps tau policy_delay target_policy_noise target_noise_clip",
    "DQN": f"{_OFF_POLICY} target_network_update_freq exploration_fraction exploration_final_eps",
}
_RENAMED = {"lam": "gae_lambda", "noptepochs": "n_epochs", "cliprange": "clip_range"}
_RENAMED |= {"target_network_update_freq": "target_update_interval"}


@dataclass
class Counterpart:
    """Raises NoCounterpartError if there is none."""

    algorithm: str
    settings: dict[str, Any]
    policy: str = "MlpPolicy"
    net_arch: Any = None
    activation: str = "ReLU"
    features: int | None = None  # The width of NatureCNN's last layer
    weights: dict[str, np.ndarray] = field(default_factory=dict)  # By their names in the policy's `state_dict`

    @classmethod
    def of(cls, contents: Mapping[str, Any], policy: SavedPolicy) -> "Counterpart":
        _refuse_other_kinds(contents, policy)
        algorithm, saved = _CLASSES[contents["algorithm"]], contents.get("stable_api", {}).get("settings", {})
        kept = [name for name in _SETTINGS[algorithm].split() if isinstance(saved.get(name), int | float)]
        self = cls(algorithm, {_RENAMED.get(name, name): saved[name] for name in kept})
        with tf.Graph().as_default():
            space = policy.observation_space
            dtype = tf.float32 if isinstance(space, spaces.Box | spaces.MultiBinary) else space.dtype
            observations = tf.placeholder(dtype, [None, *(space.shape or ())])
            outputs = network_outputs(contents["acting"], contents["variables"], observations)
            if algorithm in ("PPO", "A2C"):
                self._actor_critic(outputs, observations)
            elif algorithm == "DQN":
                self._q_network(outputs["head"])
            else:
                self._actor(outputs)
                self._critics(contents["variables"])
        return self

    def _actor_critic(self, outputs: Mapping[str, Tensor], observations: Tensor) -> None:
        extractors = [f"{prefix}features_extractor" for prefix in ("", "pi_", "vf_")]
        pi, vf = self._dense_parts([outputs["head"], outputs["values"]], extractors)
        self.net_arch = {"pi": _widths(pi), "vf": _widths(vf)}
        for name, head, layers in (("policy_net", "action_net", pi), ("value_net", "value_net", vf)):
            self._put_all(f"mlp_extractor.{name}", layers[:-1])
            self._put(head, layers[-1])
        if "logstd" in outputs:
            with tf.Session() as session:
                some = np.stack([np.full(observations.shape[1:], value) for value in (0, 1)])
                logstd = session.run(outputs["logstd"], {observations: some}).reshape(-1, len(pi[-1].bias))
            if np.ptp(logstd, axis=0).any():
                raise NoCounterpartError("a standard deviation that depends on the observation")
            self.weights["log_std"] = logstd[0]

    def _q_network(self, values: Tensor) -> None:
        names = ("q_net", "q_net_target")
        (layers,) = self._dense_parts([values], [f"{name}.features_extractor" for name in names])
        self.net_arch = _widths(layers)
        for name in names:
            self._put_all(f"{name}.q_net", layers)

    def _actor(self, outputs: Mapping[str, Tensor]) -> None:
        if self.algorithm == "TD3":
            (layers,) = self._dense_parts([_before(outputs["head"], "Tanh")], [])
            for name in ("actor", "actor_target"):
                self._put_all(f"{name}.mu", layers)
        else:
            if "logstd" not in outputs:
                raise NoCounterpartError("a distribution of its own")
            layers, spread = self._dense_parts([outputs["head"], _before(outputs["logstd"], "Maximum", "Minimum")], [])
            self._put_all("actor.latent_pi", layers[:-1])
            self._put("actor.mu", layers[-1])
            self._put("actor.log_std", spread[-1])
        self.net_arch = {"pi": _widths(layers)}

    def _critics(self, variables: Mapping[str, np.ndarray]) -> None:
        """They are no part of acting, so the file has them only under the stock policies' names."""
        for number in (1, 2):
            scope = f"model/values_fn/qf{number}"
            hidden = (f"{scope}/fc{index}" for index in itertools.count())
            names = [*itertools.takewhile(lambda name: f"{name}/kernel:0" in variables, hidden), f"{scope}/qf{number}"]
            expected = {f"{name}/{part}:0" for name in names for part in ("kernel", "bias")}
            if expected != {name for name in variables if name.startswith(f"{scope}/")}:
                raise NoCounterpartError("critics of its own")
            layers = [Layer(variables[f"{name}/kernel:0"].T, variables[f"{name}/bias:0"]) for name in names]
            self.net_arch["qf"] = _widths(layers)
            for name in ("critic", "critic_target"):
                self._put_all(f"{name}.qf{number - 1}", layers)
        if "model/log_ent_coef:0" in variables:
            self.settings["ent_coef"] = f"auto_{np.exp(variables['model/log_ent_coef:0'])}"

    def _dense_parts(self, outputs: Sequence[Tensor], extractors: Sequence[str]) -> list[list[Layer]]:
        """Each output's layers after any convolutional network, which is put under the names of `extractors`."""
        chains = list(map(chain_of, outputs))
        kinds = {tensor.op.type for chain in chains for tensor in chain.activations}
        if chains[0].source.op.type == "Relu":
            self._nature_cnn(chains, extractors)
            kinds = {own.op.type for chain in chains for own in chain.activations[:-1]}
        if len(kinds) > 1:
            raise NoCounterpartError("several kinds of activation")
        if kinds == {"LeakyRelu"}:
            raise NoCounterpartError("leaky ReLUs")
        self.activation = next((_MODULES.get(kind, kind) for kind in kinds), "ReLU")
        return [chain.layers[bool(self.features) :] for chain in chains]

    def _nature_cnn(self, chains: Sequence[Chain], extractors: Sequence[str]) -> None:
        source, first = chains[0].source, chains[0].layers[0]
        convolutions, strides = convolutions_of(source)
        shapes = [
            (len(own.bias), own.weight.shape[2], stride) for own, stride in zip(convolutions, strides, strict=True)
        ]
        is_shared = all(chain.source is source and np.array_equal(chain.layers[0][0], first[0]) for chain in chains)
        if not extractors:
            raise NoCounterpartError("convolutions in an actor and its critics")
        if shapes != _NATURE_CNN or not is_shared or not all(chain.activations for chain in chains):
            raise NoCounterpartError("convolutions other than one shared nature_cnn")
        self.policy, self.features = "CnnPolicy", len(first.bias)
        channels_first = first.weight.reshape(-1, *source.shape[1:]).transpose(0, 3, 1, 2).reshape(first.weight.shape)
        for name in extractors:
            self._put_all(f"{name}.cnn", convolutions)
            self._put(f"{name}.linear.0", Layer(channels_first, first.bias))

    def _put(self, name: str, layer: Layer) -> None:
        self.weights |= {f"{name}.weight": layer.weight, f"{name}.bias": layer.bias}

    def _put_all(self, name: str, layers: Sequence[Layer]) -> None:
        """A Sequential numbers its activations too."""
        for index, layer in enumerate(layers):
            self._put(f"{name}.{2 * index}", layer)


def _refuse_other_kinds(contents: Mapping[str, Any], policy: SavedPolicy) -> None:
    acting, choice = contents["acting"], contents["acting"].get("choice") or {}
    reasons = {
        f"the algorithm {contents['algorithm']}, which is not PPO2, A2C, SAC, TD3 or DQN": contents["algorithm"]
        not in _CLASSES,
        "a recurrent state": acting.get("initial_state") is not None,
        "action masks": has_mask(policy.observation_space),
        "an encoder for each part of its observations": policy.observation_space.shape is None,
        f"the distribution {acting.get('distribution')}": acting.get("distribution") not in (None, "gaussian"),
        "branches of actions": choice.get("kind") in ("greedy", "bins")
        and not isinstance(policy.action_space, spaces.Discrete),
        "actions that are not numbered from 0": np.any(getattr(policy.action_space, "start", 0)),
    }
    for reason in filter(reasons.get, reasons):
        raise NoCounterpartError(reason)


def _widths(layers: Sequence[Layer]) -> list[int]:
    return [len(layer.bias) for layer in layers[:-1]]


def _before(tensor: Tensor, *kinds: str) -> Tensor:
    """What goes into the last operations, which are of these kinds, and which Stable-Baselines3 adds itself."""
    while tensor.op.type in ("Identity", "ConcatV2"):
        tensor = tensor.op.inputs[0]
    for kind in kinds:
        if tensor.op.type != kind:
            raise NoCounterpartError("a last layer of its own")
        tensor = tensor.op.inputs[0]
    return tensor
