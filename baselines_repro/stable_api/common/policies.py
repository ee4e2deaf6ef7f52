"""Stable Baselines' actor-critic policies."""

import itertools
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Space
from numpy.typing import ArrayLike
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.agents.actor_critic import live_policy
from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.core.nests import Nest, named_leaves
from baselines_repro.core.networks import trunks
from baselines_repro.core.networks.encoders import encode_parts, nature_features
from baselines_repro.core.networks.inputs import as_vector
from baselines_repro.core.networks.layers import ACTIVATIONS, RELU_GAIN, Activation, as_activation, fc
from baselines_repro.core.networks.recurrent import lstm_over_rows
from baselines_repro.core.overrides import is_stock
from baselines_repro.stable_api.common.base_policies import ActorCriticPolicy, BasePolicy, RecurrentActorCriticPolicy

__all__ = [
    "ActorCriticPolicy",
    "BasePolicy",
    "CnnLnLstmPolicy",
    "CnnLstmPolicy",
    "CnnPolicy",
    "FeedForwardPolicy",
    "LstmPolicy",
    "MlpLnLstmPolicy",
    "MlpLstmPolicy",
    "MlpPolicy",
    "RecurrentActorCriticPolicy",
    "get_policy_from_name",
    "mlp_extractor",
    "nature_cnn",
    "register_policy",
]

# Widths of shared layers, then perhaps {"pi": widths, "vf": widths} for separate ones. An LstmPolicy's has "lstm" too.
NetArch = Sequence[int | str | Mapping[str, Sequence[int]]]

_DEFAULT_LAYERS = (64, 64)


def nature_cnn(scaled_images: Tensor, **kwargs: Any) -> Tensor:
    return nature_features(scaled_images, **kwargs)


def _split(net_arch: NetArch) -> tuple[list[Any], dict[str, Sequence[int]]]:
    """The shared layers, and the separate ones."""
    shared: list[Any] = list(net_arch) if isinstance(net_arch, list | tuple) else [None]
    separate = dict(shared.pop()) if shared and isinstance(shared[-1], Mapping) else {}
    widths_are_lists = all(isinstance(widths, list | tuple) for widths in separate.values())
    if separate.keys() - {"pi", "vf"} or not widths_are_lists or any(layer is None for layer in shared):
        raise UsageError(f"net_arch is a list such as [128, dict(pi=[64], vf=[64, 64])], not {net_arch!r}.")
    return shared, {tower: separate.get(tower, ()) for tower in ("pi", "vf")}


def _dense(x: Tensor, scope: str, width: object, activation: Activation) -> Tensor:
    return activation(fc(x, scope, check.count("A width in net_arch", width), init_scale=RELU_GAIN))


def mlp_extractor(flat_observations: Tensor, net_arch: NetArch, act_fun: Activation) -> tuple[Tensor, Tensor]:
    """The features of the policy and of the value function."""
    shared, separate = _split(net_arch)
    latent = flat_observations
    for index, width in enumerate(shared):
        latent = _dense(latent, f"shared_fc{index}", width, act_fun)
    towers = dict.fromkeys(separate, latent)
    # Layer by layer, not tower by tower: that is the order of the initial weights' draws, and of old files.
    for index, widths in enumerate(itertools.zip_longest(*separate.values())):
        for tower, width in zip(towers, widths, strict=True):
            if width is not None:
                towers[tower] = _dense(towers[tower], f"{tower}_fc{index}", width, act_fun)
    return towers["pi"], towers["vf"]


class _StockPolicy(ActorCriticPolicy):
    """What the two stock families share: their heads, their way of acting, and a record of their settings."""

    snew: Tensor | None = None

    def _add_heads(self, pi_latent: Tensor, vf_latent: Tensor, init_scale: float) -> None:
        self.latent, self._value_fn = pi_latent, fc(vf_latent, "vf", 1)
        heads = self.pdtype.proba_distribution_from_latent(pi_latent, vf_latent, init_scale=init_scale)
        self._proba_distribution, self._policy, self.q_value = heads

    def _finish(self, family: type, cnn_extractor: Callable[..., Any], **settings: Any) -> None:
        self._setup_init()
        if sampler := self._network().sampler:
            settings["distribution"] = sampler.name
        activation = next((name for name, known in ACTIVATIONS.items() if known is settings["act_fun"]), None)
        self._family, self._built = family, (self._proba_distribution, self._value_fn)
        self._settings = {**settings, "act_fun": activation} if activation and cnn_extractor is nature_cnn else None

    def _setup_init(self) -> None:
        super()._setup_init()
        self._acting = live_policy(self.sess, self._network(), self.ob_space, self.ac_space)

    def _stock_description(self) -> dict[str, Any] | None:
        """How to build this policy again without its class; None if that did more than pass settings."""
        unchanged = getattr(self, "_built", None) == (self.proba_distribution, self.value_fn) and self._acting
        if not (unchanged and self._settings and is_stock(self, _StockPolicy, "step", "proba_step", "value")):
            return None
        return {"name": self._family.__name__, "kwargs": self._settings}

    def step(
        self, obs: Nest, state: np.ndarray | None = None, mask: ArrayLike | None = None, deterministic: bool = False
    ) -> Any:
        if self._acting:
            return self._acting.step(obs, state, mask, deterministic)
        action = self.deterministic_action if deterministic else self.action
        actions, values, neglogp, *new = self._run([action, self.value_flat, self.neglogp], obs, state, mask)
        return actions, values, new[0] if new else None, neglogp

    def proba_step(self, obs: Nest, state: np.ndarray | None = None, mask: ArrayLike | None = None) -> Any:
        if self._acting:
            return self._acting.parameters(obs, state, mask)
        return self._run([self.policy_proba], obs, state, mask)[0]

    def value(self, obs: Nest, state: np.ndarray | None = None, mask: ArrayLike | None = None) -> np.ndarray:
        if self._acting:
            return self._acting.value(obs, state, mask)
        return self._run([self.value_flat], obs, state, mask)[0]

    def _run(self, fetches: list, obs: Nest, state: np.ndarray | None, mask: ArrayLike | None) -> list:
        """For a distribution of the user's, which only the graph can sample. A recurrent state comes last."""
        given = named_leaves(obs, "observations") | {"state": state, "episode_starts": mask}
        feed = {placeholder: given[name] for name, placeholder in self._network().inputs.items()}
        return self.sess.run(fetches + ([self.snew] if self.recurrent else []), feed)


class FeedForwardPolicy(_StockPolicy):
    """`kwargs` go to `cnn_extractor`. `layers` is the old way to give both towers the same widths."""

    def __init__(
        self,
        sess: tf.Session,
        ob_space: Space,
        ac_space: Space,
        n_env: int,
        n_steps: int,
        n_batch: int | None,
        reuse: bool = False,
        layers: Sequence[int] | None = None,
        net_arch: NetArch | None = None,
        act_fun: Activation | str = tf.tanh,
        cnn_extractor: Callable[..., Tensor] = nature_cnn,
        feature_extraction: str = "cnn",
        *,
        distribution: str | None = None,
        **kwargs: Any,
    ) -> None:
        is_cnn = feature_extraction == "cnn"
        super().__init__(sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse, is_cnn, distribution=distribution)
        self._kwargs_check(feature_extraction, kwargs)
        act_fun = as_activation(act_fun)
        if is_cnn and (layers is not None or net_arch is not None):
            warnings.warn("With feature_extraction='cnn', net_arch and layers have no effect.", stacklevel=2)
        elif layers is not None and net_arch is not None:
            warnings.warn("net_arch takes the place of layers.", stacklevel=2)
        widths = _DEFAULT_LAYERS if layers is None else layers
        with tf.variable_scope("model", reuse=reuse):
            if is_cnn:
                pi_latent = vf_latent = cnn_extractor(self.processed_obs, **kwargs)
            else:
                towers: NetArch = [{"pi": widths, "vf": widths}] if net_arch is None else net_arch
                features = encode_parts(self.processed_obs, kwargs.get("encoders"))
                pi_latent, vf_latent = mlp_extractor(features, towers, act_fun)
            self._add_heads(pi_latent, vf_latent, init_scale=0.01)
        settings = {"layers": layers, "net_arch": net_arch, "feature_extraction": feature_extraction, **kwargs}
        self._finish(FeedForwardPolicy, cnn_extractor, act_fun=act_fun, **settings)


class LstmPolicy(_StockPolicy, RecurrentActorCriticPolicy):
    """Dense `layers` or a CNN, then an LSTM. With `net_arch`, "lstm" stands for it among the shared layers."""

    def __init__(
        self,
        sess: tf.Session,
        ob_space: Space,
        ac_space: Space,
        n_env: int,
        n_steps: int,
        n_batch: int | None,
        n_lstm: int = 256,
        reuse: bool = False,
        layers: Sequence[int] | None = None,
        net_arch: NetArch | None = None,
        act_fun: Activation | str = tf.tanh,
        cnn_extractor: Callable[..., Tensor] = nature_cnn,
        layer_norm: bool = False,
        feature_extraction: str = "cnn",
        *,
        distribution: str | None = None,
        **kwargs: Any,
    ) -> None:
        state_shape, is_cnn = (2 * check.count("n_lstm", n_lstm),), feature_extraction == "cnn"
        RecurrentActorCriticPolicy.__init__(
            self,
            sess,
            ob_space,
            ac_space,
            n_env,
            n_steps,
            n_batch,
            state_shape,
            reuse,
            is_cnn,
            distribution=distribution,
        )
        self._kwargs_check(feature_extraction, kwargs)
        act_fun = as_activation(act_fun)
        widths = () if is_cnn else _DEFAULT_LAYERS if layers is None else layers
        shared, separate = _split([*widths, "lstm"] if net_arch is None else net_arch)
        if shared.count("lstm") != 1:
            raise UsageError(f"An LstmPolicy's net_arch has 'lstm' once among its shared layers, unlike {net_arch!r}.")
        if layers is not None and (is_cnn or net_arch is not None):
            warnings.warn("With net_arch or feature_extraction='cnn', layers has no effect.", stacklevel=2)

        with tf.variable_scope("model", reuse=reuse):
            if is_cnn:
                latent = as_vector(cnn_extractor(self.processed_obs, **kwargs))
            else:
                latent = encode_parts(self.processed_obs, kwargs.get("encoders"))
            for index, layer in enumerate(shared):
                if layer == "lstm":
                    latent, self.snew = lstm_over_rows(latent, self.dones_ph, self.states_ph, "lstm1", layer_norm)
                else:
                    latent = _dense(latent, f"{'pi' if net_arch is None else 'shared'}_fc{index}", layer, act_fun)
            towers = (trunks.dense_trunk(latent, f"{tower}_fc", own, act_fun) for tower, own in separate.items())
            self._add_heads(next(towers), next(towers), init_scale=1.0)
        settings = {"layers": layers, "net_arch": net_arch, "feature_extraction": feature_extraction, **kwargs}
        self._finish(LstmPolicy, cnn_extractor, act_fun=act_fun, n_lstm=n_lstm, layer_norm=layer_norm, **settings)


class MlpPolicy(FeedForwardPolicy):
    """Two tanh towers of 64 and 64."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"feature_extraction": "mlp", **kwargs})


class CnnPolicy(FeedForwardPolicy):
    """The network of Mnih et al. 2015, shared by the policy and the value function."""


class MlpLstmPolicy(LstmPolicy):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"feature_extraction": "mlp", **kwargs})


class MlpLnLstmPolicy(LstmPolicy):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"feature_extraction": "mlp", "layer_norm": True, **kwargs})


class CnnLstmPolicy(LstmPolicy):
    pass


class CnnLnLstmPolicy(LstmPolicy):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"layer_norm": True, **kwargs})


# Each family, such as ActorCriticPolicy or SACPolicy, has names of its own.
_registry: dict[tuple[type, str], type[BasePolicy]] = {}


def _family_of(policy: type) -> type:
    return next((kind for kind in policy.__mro__ if BasePolicy in kind.__bases__), BasePolicy)


def register_policy(name: str, policy: type[BasePolicy]) -> None:
    """Let a model be given this policy by name."""
    if not (isinstance(policy, type) and issubclass(policy, BasePolicy)):
        raise UsageError(f"{policy!r} is not a subclass of BasePolicy.")
    if _registry.setdefault((_family_of(policy), name), policy) is not policy:
        raise UsageError(f"Another policy is already registered as {name!r}. Choose another name.")


def get_policy_from_name(base_policy_type: type, name: str) -> Any:
    suitable = {known: policy for (_, known), policy in _registry.items() if issubclass(policy, base_policy_type)}
    if name not in suitable:
        raise UsageError(f"There is no policy called {name!r}. {suggestion(name, suitable)}")
    return suitable[name]


for _stock in (MlpPolicy, MlpLstmPolicy, MlpLnLstmPolicy, CnnPolicy, CnnLstmPolicy, CnnLnLstmPolicy):
    register_policy(_stock.__name__, _stock)
register_policy("MultiInputPolicy", MlpPolicy)
register_policy("MultiInputLstmPolicy", MlpLstmPolicy)
