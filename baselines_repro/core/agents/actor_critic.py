"""An actor-critic that has been built: its weights, its way of acting, and what it saves."""

import copy
import functools
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Space

from baselines_repro.core import originals
from baselines_repro.core.acting.dense import DenseNetwork
from baselines_repro.core.acting.policy import Policy
from baselines_repro.core.acting.sampling import noise_generator
from baselines_repro.core.agents.rollout_scorer import RolloutScorer
from baselines_repro.core.experience.rollout import Collector, SnapshotCollector, StepCollector
from baselines_repro.core.launch import launched_rank
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest
from baselines_repro.core.networks.masking import check_masked
from baselines_repro.core.networks.network import Network
from baselines_repro.core.overrides import Override
from baselines_repro.core.runtime.acting import GraphForward, dense_layout
from baselines_repro.core.runtime.compile_rules import ACTING_STEPS, why_not_compile
from baselines_repro.core.runtime.mirror import Mirror
from baselines_repro.core.runtime.session import Session
from baselines_repro.core.runtime.value_scale import ValueScale
from baselines_repro.core.runtime.weights import Weights
from baselines_repro.core.saved.graphs import describe_acting
from baselines_repro.core.spaces import as_gymnasium


def live_policy(session: tf.Session, network: Network, observation_space: Space, action_space: Space) -> Policy | None:
    """Acts through the graph, and so always with the current weights. None if only the user's `step` can."""
    check_masked(network.distribution, observation_space)
    if network.outputs is None:
        return None
    forward = GraphForward.live(session, network.inputs, network.outputs, network.initial_state)
    generator = noise_generator(launched_rank())
    return Policy(forward, as_gymnasium(observation_space), as_gymnasium(action_space), generator, network.sampler)


def diverge(ranks: Ranks) -> None:
    """Ranks are seeded alike, to build the same weights. After that, their tasks and shuffles need their own draws."""
    if ranks.rank and not originals.in_force():
        np.random.seed([np.random.randint(2**31), ranks.rank])
        random.seed(int(np.random.randint(2**31)))


@dataclass(eq=False)
class PolicyGraph:
    """What a loss is built on: the copy of a network that takes training batches, and its variables by saved name."""

    session: tf.Session
    network: Network
    action_space: Space
    variables: dict[str, tf.Variable]


class ActorCritic:
    """`network` is the copy that acts. `policy` is None if only the user's `step` can act with it."""

    def __init__(
        self, graph: PolicyGraph, network: Network, policy: Policy | None, value_scale: ValueScale | None = None
    ) -> None:
        check_masked(network.distribution, network.observations)
        self.graph, self.network, self.policy, self.value_scale = graph, network, policy, value_scale
        self.weights = self.everything = Weights(graph.session, graph.variables)

    def add_variables(self, variables: Mapping[str, tf.Variable]) -> None:
        """Initialise more variables, such as an optimiser's, which are then saved with `everything`."""
        self.graph.session.run([variable.initializer for variable in variables.values()])
        self.everything = Weights(self.graph.session, {**self.everything.variables, **variables})

    def collector(self, step: Override, value: Callable[..., Any]) -> Collector:
        """The fastest way to collect rollouts. The model's `step` and `value` take observations, state and starts."""
        layout = None if self.network.sampler else self._layout  # A snapshot adds noise to the head.
        if layout and self.policy:
            return SnapshotCollector(step, value, self.policy, layout, self.weights.get)
        return StepCollector(step, value, self.network.initial_state)

    def plan_acting(self, collector: Collector, steps: int, wanted: bool | None) -> None:
        """Compile the collector's calls, if that pays in so many steps. Plan the updates first."""
        session = self.graph.session
        if isinstance(collector, SnapshotCollector):  # It only reads the weights, of which a mirror has the newest.
            pays = wanted is not False and getattr(session, "baselines_repro_mirror", None) is not None
        else:
            pays = not why_not_compile(wanted, ACTING_STEPS, steps)
        if pays and isinstance(session, Session):
            collector.reach_network_through(Mirror.of(session))

    def count_observations(self, observations: Nest, ranks: Ranks) -> None:
        """Add a batch to the network's statistics, if it has any. Do so after learning from it, on every rank."""
        if self.network.statistics:
            self.network.statistics.update(observations, ranks)

    def snapshot_policy(self) -> Policy:
        """The fastest way to act until the weights next change."""
        policy: Any = copy.copy(self.policy)
        policy.forward = DenseNetwork(self._layout, self.weights.get()) if self._layout else policy.forward
        return policy

    @functools.cached_property
    def scorer(self) -> RolloutScorer:
        graph = self.graph
        return RolloutScorer(graph.session, graph.network, graph.action_space, self.value_scale)

    @functools.cached_property
    def _layout(self) -> dict[str, Any] | None:
        return dense_layout(self.network, self.weights)

    @functools.cached_property
    def acting(self) -> dict[str, Any]:
        return describe_acting(self.network, self.weights)

    def state_dict(self) -> dict[str, Any]:
        return {"variables": self.everything.get(), "noise": self.policy and self.policy.generator.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.everything.set(state["variables"], required=self.everything.variables)
        if self.policy:
            self.policy.generator.bit_generator.state = state["noise"]
