"""Internal: the classes that users' own policies derive from. `policies` is their public path."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Space, spaces
from numpy.typing import ArrayLike

from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.core.masks import check_mask_fits
from baselines_repro.core.nests import Nest
from baselines_repro.core.networks.bounded import BoundedPd
from baselines_repro.core.networks.distributions import DiagGaussianPd, MultiCategoricalPd
from baselines_repro.core.networks.inputs import TensorNest, action_placeholder
from baselines_repro.core.networks.masking import masked
from baselines_repro.core.networks.network import Network
from baselines_repro.core.spaces import as_gymnasium
from baselines_repro.stable_api.common.aliases import alias
from baselines_repro.stable_api.common.distributions import make_proba_dist_type
from baselines_repro.stable_api.common.input import observation_input


class _Placeholders(dict):
    """Those of a Dict observation, which can be a key of a feed, as in users' `{self.obs_ph: obs}`."""

    __hash__ = object.__hash__  # type: ignore[assignment]


def _inputs(space: Space, rows: int | None, scale: bool) -> tuple[Any, Any]:
    placeholders, processed = observation_input(space, rows, scale=scale)
    return _Placeholders(placeholders) if isinstance(placeholders, dict) else placeholders, processed


class BasePolicy(ABC):
    """Subclasses from before release 2.6 assign to the public names, and later ones to those with an underscore."""

    recurrent = False
    obs_ph, processed_obs, action_ph = alias("_obs_ph"), alias("_processed_obs"), alias("_action_ph")
    initial_state = alias("_initial_state")

    def __init__(
        self,
        sess: tf.Session,
        ob_space: Space,
        ac_space: Space,
        n_env: int,
        n_steps: int,
        n_batch: int | None,
        reuse: bool = False,
        scale: bool = False,
        obs_phs: tuple[TensorNest, TensorNest] | None = None,
        add_action_ph: bool = False,
    ) -> None:
        self.sess, self.reuse = sess, reuse
        self.ob_space, self.ac_space = as_gymnasium(ob_space), as_gymnasium(ac_space)
        self.n_env, self.n_steps, self.n_batch = n_env, n_steps, n_batch
        self._initial_state: Any = None
        check_mask_fits(self.ob_space, self.ac_space)
        with tf.name_scope("input"):
            inputs: tuple[TensorNest, TensorNest] = obs_phs or _inputs(self.ob_space, n_batch, scale)
            self._obs_ph, self._processed_obs = inputs
            self._action_ph = action_placeholder(self.ac_space)[0] if add_action_ph else None

    @property
    def is_discrete(self) -> bool:
        return isinstance(self.ac_space, spaces.Discrete)

    def _kwargs_check(self, feature_extraction: str, kwargs: Mapping[str, Any]) -> None:
        if feature_extraction not in ("cnn", "mlp"):
            raise UsageError(f"feature_extraction must be 'cnn' or 'mlp', not {feature_extraction!r}.")
        if feature_extraction == "mlp" and (unknown := kwargs.keys() - {"encoders"}):
            name = min(unknown)
            known = ["net_arch", "layers", "act_fun", "encoders", "distribution"]
            known += ["n_lstm", "layer_norm"] if self.recurrent else []
            raise UsageError(f"{name} is not a setting of this policy. {suggestion(name, known)}")

    @abstractmethod
    def step(self, obs: Nest, state: np.ndarray | None = None, mask: ArrayLike | None = None) -> Any: ...

    @abstractmethod
    def proba_step(self, obs: Nest, state: np.ndarray | None = None, mask: ArrayLike | None = None) -> Any: ...


class ActorCriticPolicy(BasePolicy):
    """A subclass sets `_proba_distribution`, `_policy` and `_value_fn`, and then calls `_setup_init`.

    `distribution` chooses `pdtype` for Box actions: "gaussian", the default, "beta", "tanh_normal" or "real_nvp".
    """

    pdtype, policy, proba_distribution = alias("_pdtype"), alias("_policy"), alias("_proba_distribution")
    value_fn, value_flat, policy_proba = alias("_value_fn"), alias("_value_flat"), alias("_policy_proba")
    action, deterministic_action, neglogp = alias("_action"), alias("_deterministic_action"), alias("_neglogp")

    def __init__(
        self,
        sess: tf.Session,
        ob_space: Space,
        ac_space: Space,
        n_env: int,
        n_steps: int,
        n_batch: int | None,
        reuse: bool = False,
        scale: bool = False,
        *,
        distribution: str | None = None,
    ) -> None:
        super().__init__(sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse, scale)
        self._pdtype = make_proba_dist_type(ac_space, distribution)

    def _setup_init(self) -> None:
        distribution = self._proba_distribution = masked(self.proba_distribution, self.obs_ph)
        with tf.name_scope("output"):
            self._action = distribution.sample()
            self._deterministic_action = distribution.mode()
            self._neglogp = distribution.neglogp(self._action)
            self._value_flat = self.value_fn[:, 0]
            if isinstance(distribution, DiagGaussianPd):
                self._policy_proba = [distribution.mean, distribution.std]
            elif isinstance(distribution, BoundedPd):
                self._policy_proba = distribution.parameters
            elif isinstance(distribution, MultiCategoricalPd):
                self._policy_proba = [part.mean for part in distribution.categoricals]
            else:
                self._policy_proba = getattr(distribution, "mean", [])

    def _network(self) -> Network:
        if self.initial_state is None:
            return Network(self.obs_ph, self.proba_distribution, self.value_flat)
        recurrent = [getattr(self, name, None) for name in ("states_ph", "dones_ph", "snew", "initial_state")]
        return Network(self.obs_ph, self.proba_distribution, self.value_flat, *recurrent)

    @abstractmethod
    def step(
        self, obs: Nest, state: np.ndarray | None = None, mask: ArrayLike | None = None, deterministic: bool = False
    ) -> Any:
        """Batches of actions, values, next states and negative log-probabilities."""

    @abstractmethod
    def value(self, obs: Nest, state: np.ndarray | None = None, mask: ArrayLike | None = None) -> np.ndarray: ...


class RecurrentActorCriticPolicy(ActorCriticPolicy):
    """A subclass also sets `snew`, the state that follows from `states_ph` and `dones_ph`."""

    recurrent = True
    states_ph, dones_ph, masks_ph = alias("_states_ph"), alias("_dones_ph"), alias("_dones_ph")

    def __init__(
        self,
        sess: tf.Session,
        ob_space: Space,
        ac_space: Space,
        n_env: int,
        n_steps: int,
        n_batch: int | None,
        state_shape: tuple[int, ...],
        reuse: bool = False,
        scale: bool = False,
        *,
        distribution: str | None = None,
    ) -> None:
        super().__init__(sess, ob_space, ac_space, n_env, n_steps, n_batch, reuse, scale, distribution=distribution)
        with tf.name_scope("input"):
            self._dones_ph = tf.placeholder(tf.float32, [n_batch], "dones_ph")
            self._states_ph = tf.placeholder(tf.float32, [n_env, *state_shape], "states_ph")
        self._initial_state = np.zeros((n_env, *state_shape), np.float32)
