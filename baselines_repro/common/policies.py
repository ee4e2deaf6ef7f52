"""A policy and a value function on top of a network."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Space
from numpy.typing import ArrayLike
from tensorflow import Tensor

from baselines_repro.common import models, tf_util
from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.acting.policy import Prediction
from baselines_repro.core.agents.actor_critic import live_policy
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import check_mask_fits, with_given_mask
from baselines_repro.core.nests import Nest, map_nest, named_leaves
from baselines_repro.core.networks.bounded import BoundedPdType, pdtype_for
from baselines_repro.core.networks.inputs import TensorNest, as_vector, encode_observation, observation_placeholder
from baselines_repro.core.networks.layers import fc
from baselines_repro.core.networks.masking import masked
from baselines_repro.core.networks.network import Network
from baselines_repro.core.runtime.observation_statistics import ObservationStatistics, clipped
from baselines_repro.core.runtime.session import building, default_session
from baselines_repro.core.spaces import as_batch, as_gymnasium

__all__ = ["PolicyWithValue", "build_policy"]


class PolicyWithValue:
    """Heads on a network's features. `tensors` become attributes, which is how a recurrent network adds S and M."""

    @originals.switches
    def __init__(
        self,
        env: Any,
        observations: TensorNest,
        latent: Tensor,
        estimate_q: bool = False,
        vf_latent: Tensor | None = None,
        sess: tf.Session | None = None,
        *,
        always_add_head: bool = True,
        distribution: str | None = None,
        **tensors: Any,
    ) -> None:
        self.X = observations
        self.sess = sess or default_session()
        self.state: Any = None
        self.initial_state: Any = None
        vars(self).update(tensors)

        features = self.latent = as_vector(latent)
        self.pdtype = pdtype_for(env.action_space, distribution)
        if always_add_head and not isinstance(self.pdtype, BoundedPdType):
            self.pi = fc(features, "pi", self.pdtype.size, init_scale=0.01)
            self.pd = self.pdtype.pdfromhead(self.pi)
        else:
            self.pd, self.pi = self.pdtype.pdfromlatent(features, init_scale=0.01)
        self.pd = masked(self.pd, observations)
        self.action = self.pd.sample()
        self.neglogp = self.pd.neglogp(self.action)

        value_features = features if vf_latent is None else as_vector(vf_latent)
        if estimate_q:
            self.vf = self.q = fc(value_features, "q", env.action_space.n)
        else:
            self.vf = fc(value_features, "vf", 1)[:, 0]
        self._prepare_to_act(env.observation_space, env.action_space)

    def _prepare_to_act(self, observation_space: Space, action_space: Space) -> None:
        policy: Any = live_policy(self.sess, _network_of(self), observation_space, action_space)
        self._policy, self._observation_space = policy, as_gymnasium(observation_space)

    def step(
        self, observation: Nest, *recurrent: np.ndarray | None, stochastic: bool = True, **extra_feed: Any
    ) -> tuple[np.ndarray, np.ndarray, Any, np.ndarray]:
        """Batches of actions, values, next states (or None) and negative log-probabilities, even for one observation.

        A recurrent policy takes its state as `S` and the episode starts as `M`, by name or in that order.
        A task's `action_masks` go by that name, unless the observation has them.
        """
        if self._policy is None:  # A user has replaced how the distribution draws, which only the graph can do.
            outputs: dict[str, Any] = {"actions": self.action if stochastic else self.pd.mode(), "values": self.vf}
            outputs |= {"state": [] if self.state is None else self.state, "neglogp": self.neglogp}
            actions, values, state, neglogp = self._run(outputs, observation, *recurrent, **extra_feed).values()
            return actions, values, None if self.state is None else state, neglogp
        return self._policy.step_from(self._evaluate(observation, *recurrent, **extra_feed), not stochastic)

    def value(self, ob: Nest, *recurrent: np.ndarray | None, **extra_feed: Any) -> np.ndarray:
        if self._policy is None:
            return self._run({"values": self.vf}, ob, *recurrent, **extra_feed)["values"]
        return self._evaluate(ob, *recurrent, **extra_feed).values

    def _evaluate(
        self,
        observation: Nest,
        S: np.ndarray | None = None,
        M: ArrayLike | None = None,
        action_masks: ArrayLike | None = None,
        **others: Any,
    ) -> Prediction:
        if others:
            return Prediction(**self._run(_network_of(self).outputs, observation, S, M, action_masks, **others))
        return self._policy.evaluate(with_given_mask(self._observation_space, observation, action_masks), S, M)

    def _run(
        self,
        fetches: Any,
        observation: Nest,
        S: np.ndarray | None = None,
        M: ArrayLike | None = None,
        action_masks: ArrayLike | None = None,
        **others: Any,
    ) -> dict[str, Any]:
        observation = with_given_mask(self._observation_space, observation, action_masks)
        if unknown := [name for name in others if not tf.is_tensor(getattr(self, name, None))]:
            raise UsageError(f"This policy has no placeholder called {unknown[0]} to feed.")
        network = _network_of(self)
        given = named_leaves(as_batch(self._observation_space, observation)[0], "observations")
        feed = {tensor: (given | {"state": S, "episode_starts": M})[name] for name, tensor in network.inputs.items()}
        feed |= {getattr(self, name): value for name, value in others.items()}
        return self.sess.run(fetches, feed)

    def save(self, save_path: Location) -> None:
        tf_util.save_variables(save_path, sess=self.sess)

    def load(self, load_path: Location) -> None:
        tf_util.load_variables(load_path, sess=self.sess)


class _WholePolicy(ABC):
    """Given in place of a network, it builds all of the policy, as the earlier interfaces' classes did."""

    @abstractmethod
    def __call__(self, nbatch: int | None = None, nsteps: int | None = None, sess: tf.Session | None = None) -> Any: ...


def _network_of(policy: Any) -> Network:
    """Any object with PolicyWithValue's attributes, as the core sees it."""
    statistics = own if isinstance(own := getattr(policy, "rms", None), ObservationStatistics) else None
    if getattr(policy, "initial_state", None) is None:
        return Network(policy.X, policy.pd, policy.vf, statistics=statistics)
    next_state = getattr(policy, "state", None)
    return Network(policy.X, policy.pd, policy.vf, policy.S, policy.M, next_state, policy.initial_state, statistics)


@originals.switches
def build_policy(
    env: Any,
    policy_network: str | models.NetworkFn,
    value_network: str | models.NetworkFn | None = None,
    normalize_observations: bool = False,
    estimate_q: bool = False,
    *,
    always_add_head: bool = True,
    update_observation_statistics: bool = True,
    distribution: str | None = None,
    **policy_kwargs: Any,
) -> Callable[..., PolicyWithValue]:
    """A function `(nbatch, nsteps, sess, observ_placeholder)` that builds the policy, sharing variables each time.

    `value_network` is None or "shared" for the policy's own features, "copy" for a second network, or a function.
    `normalize_observations` standardises them by running statistics, which are the policy's `rms`, and clips them to
        5 either side. Without `update_observation_statistics` it only clips, as in Baselines.
    `always_add_head` gives the policy its linear head even when the features happen to have that head's width.
    `distribution` is for Box actions: "gaussian", the default, or the bounded "beta", "tanh_normal" or "real_nvp".
    """
    if isinstance(policy_network, _WholePolicy):
        return policy_network
    _refuse_unknown_settings(policy_network, policy_kwargs)
    check_mask_fits(env.observation_space, env.action_space)
    check.switch("normalize_observations", normalize_observations)
    check.switch("always_add_head", always_add_head)
    keeps_statistics = check.switch("update_observation_statistics", update_observation_statistics)
    network = (
        policy_network if callable(policy_network) else models.get_network_builder(policy_network)(**policy_kwargs)
    )
    if not (callable(value_network) or value_network in (None, "shared", "copy")):
        raise UsageError(f"value_network must be 'shared', 'copy' or a function, not {value_network!r}.")
    value_fn = network if value_network == "copy" else value_network if callable(value_network) else None
    # Users' networks may count on Baselines' fixed batch size. Ours take any, unless they are recurrent.
    any_batch = all(_is_stock(fn) and not _takes_nenv(fn) for fn in (network, value_fn or network))

    def policy_fn(
        nbatch: int | None = None,
        nsteps: int | None = None,
        sess: tf.Session | None = None,
        observ_placeholder: TensorNest | None = None,
    ) -> PolicyWithValue:
        session = sess or default_session(observation_space=env.observation_space)
        with building(session):
            observations = observ_placeholder
            if observations is None:
                rows = None if any_batch else nbatch or (1 if _takes_nenv(network) else None)
                observations = observation_placeholder(env.observation_space, rows)
            inputs, own = observations, dict[str, Any]()
            if normalize_observations and keeps_statistics:
                own["rms"] = ObservationStatistics(session, as_gymnasium(env.observation_space))
                inputs = own["rms"].standardized(observations)
            elif normalize_observations:
                inputs = map_nest(clipped, observations)
            inputs = encode_observation(env.observation_space, inputs)
            with tf.variable_scope("pi", reuse=tf.AUTO_REUSE):
                latent, tensors = _apply(network, inputs, nbatch or 1, nsteps or 1)
            vf_latent = None
            if value_fn is not None:
                with tf.variable_scope("vf", reuse=tf.AUTO_REUSE):
                    vf_latent, value_tensors = _apply(value_fn, inputs, nbatch or 1, nsteps or 1)
                if value_tensors.get("initial_state") is not None:
                    raise UsageError("A separate value network cannot be recurrent. Use value_network=shared.")
            with tf.variable_scope(tf.get_variable_scope(), reuse=tf.AUTO_REUSE):
                return PolicyWithValue(
                    env,
                    observations,
                    latent,
                    estimate_q,
                    vf_latent,
                    session,
                    always_add_head=always_add_head,
                    distribution=distribution,
                    **(own | tensors),
                )

    return policy_fn


def _is_stock(network: models.NetworkFn) -> bool:
    return getattr(network, "__module__", None) == models.__name__


def _takes_nenv(network: models.NetworkFn) -> bool:
    return "nenv" in inspect.signature(network).parameters


def _apply(network: models.NetworkFn, inputs: TensorNest, nbatch: int, nsteps: int) -> tuple[Tensor, dict[str, Any]]:
    """A network's features, and its other tensors if it is recurrent."""
    if not (_is_stock(network) and _takes_nenv(network)):  # Only by calling it can we learn that it is recurrent.
        result = network(inputs)
        if not isinstance(result, tuple) or result[1] is None:
            return result[0] if isinstance(result, tuple) else result, {}
    if nbatch % nsteps:
        raise UsageError(
            f"A recurrent network trains on whole environments, but a minibatch of {nbatch} steps is not a whole "
            f"number of rollouts of {nsteps}. Make nminibatches divide the number of environments."
        )
    return network(inputs, nbatch // nsteps)


def _network_settings(network: str | Callable[..., Any]) -> dict[str, Any] | None:
    """The settings of `build_policy` and of a network, with their defaults; None if the network takes any."""
    if isinstance(network, _WholePolicy):
        return {}
    own = models._settings_of(network)
    ours = {"value_network": None, "normalize_observations": False, "distribution": None}
    ours |= {"always_add_head": True, "update_observation_statistics": True}
    return None if own is None else ours | own


def _refuse_unknown_settings(
    network: str | Callable[..., Any], given: Iterable[str], callers: Iterable[str] = ()
) -> None:
    if (known := _network_settings(network)) is not None:
        owner = "a network that is given as a function" if callable(network) else f"the network {network}"
        check.refuse_unknown(given, known, f"the algorithm or of {owner}", callers)
