"""Internal: a policy of TRPO, PPO1 or GAIL in the default graph, with its update, its files and its training."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro import logger
from baselines_repro.common import policies
from baselines_repro.core.agents import segments
from baselines_repro.core.agents.actor_critic import ActorCritic, live_policy
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import Collector
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.networks.network import Network
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.registry import no_recurrence
from baselines_repro.core.runtime.session import building
from baselines_repro.core.runtime.weights import Weights, free_scope
from baselines_repro.core.saved.policy import EnvDescription, save_policy
from baselines_repro.core.saved.restoring import restoring
from baselines_repro.core.spaces import as_gymnasium
from baselines_repro.core.training.budget import Budget
from baselines_repro.core.training.loop import EnvRunner, Hook

_Agent = TypeVar("_Agent", bound=segments.Agent)
MakePolicyUpdate = Callable[[segments.PolicyPair, Ranks], segments.PolicyUpdate]


class SegmentModel:
    """`make_policy(scope)` builds a policy, which has `pd` and either `X` and `vf`, or `vpred` and `act`.

    The policy is `pi`, which is given this model's `save` and `load`, and a `step` if it has none. A
    `successor_to` another model takes over its policy.
    """

    pi: Any
    policy_graph: segments.PolicyPair

    def __init__(
        self,
        algorithm: str,
        session: tf.Session,
        env: VecEnv,
        make_policy: Callable[[str], Any],
        make_policy_update: MakePolicyUpdate | None,
        ranks: Ranks,
        successor_to: "SegmentModel | None" = None,
    ) -> None:
        self.session, self.env, self.ranks, self._algorithm = session, env, ranks, algorithm
        self._env_description, self.action_space = EnvDescription.of(env), as_gymnasium(env.action_space)
        with building(session):
            taken_over = successor_to and (successor_to.pi, successor_to.policy_graph.variables)
            self.pi, variables = taken_over or _built_in("pi", make_policy)
            old_variables = _built_in("oldpi", make_policy)[1] if make_policy_update else {}
            network, statistics = _network_of(self.pi, algorithm), getattr(self.pi, "ob_rms", None)
            self.policy_graph = segments.PolicyPair(
                session, network, self.action_space, variables, list(old_variables.values()), statistics
            )
            self.policy_update: Any = make_policy_update and make_policy_update(self.policy_graph, ranks)
        acting = getattr(self.pi, "_policy", None) or live_policy(
            session, network, env.observation_space, env.action_space
        )
        self.core = ActorCritic(self.policy_graph, network, acting)
        self.core.weights.initialize()
        self.core.add_variables(old_variables | (self.policy_update.variables if self.policy_update else {}))
        self.companions: dict[str, Any] = {}  # More variables to save, such as a discriminator's.
        self.sync()
        self.pi.save, self.pi.load = self.save, self.load
        if acting and not hasattr(self.pi, "step"):
            self.pi.step, self.pi.initial_state = lambda observation, **_: acting.step(observation), None

    def _everything(self) -> Weights:
        return Weights(self.session, self.core.everything.variables | self.companions)

    def sync(self) -> None:
        """Give every rank the variables of rank 0."""
        if self.ranks.size > 1:
            everything = self._everything()
            everything.set(self.ranks.broadcast(everything.get()))

    def save(self, save_path: Location) -> None:
        """Save the weights, the optimiser, and the task and normaliser that `learn` was given."""
        spaces, variables = (self.env.observation_space, self.action_space), self._everything().get()
        save_policy(
            save_path, self._algorithm, self._env_description, *spaces, variables=variables, acting=self.core.acting
        )

    def load(self, load_path: Location) -> None:
        weights, everything = self.core.weights, self._everything()
        undo = functools.partial(everything.set, everything.get())
        with restoring(load_path, list(weights.variables), self._env_description, self.save, undo) as variables:
            weights.refuse_leftovers(variables, load_path)
            everything.set(variables, required=weights.variables, source=load_path)

    def collector(self) -> Collector:
        def is_overridden() -> bool:
            return self.core.policy is None or is_replaced(self.pi, "act" if hasattr(self.pi, "act") else "step")

        def step(observations: Nest, state: None, starts: np.ndarray) -> tuple:
            if self.core.policy and not is_overridden():
                return self.core.policy.step(observations)
            if not hasattr(self.pi, "act"):
                return self.pi.step(observations)
            with self.session.as_default():
                action, value = self.pi.act(True, map_nest(lambda part: part[0], observations))
            return np.reshape(action, (1, *(self.action_space.shape or ()))), np.ravel(value), None, 0.0

        def value(*inputs: Any) -> np.ndarray:
            return self.core.policy.value(*inputs) if self.core.policy and not is_overridden() else step(*inputs)[1]

        return self.core.collector(Override(step, is_overridden), value)

    def agent(self, budget: Budget, kind: Callable[..., _Agent], **more: object) -> _Agent:
        return kind(self.policy_update, self, self.env, self.collector(), self.ranks, budget, **more)

    def train(
        self, agent: segments.Agent, callback: Callable[[dict, dict], object] | None, hooks: Sequence[Hook] = ()
    ) -> None:
        own = [segments.CallEachIteration(callback, agent, pi=self.pi, env=self.env)] if callback else []
        if agent.budget:
            segments.train(agent, EnvRunner(self.env), [*own, *hooks])
        else:
            logger.info("The budget is 0, so the policy is built but not trained.")

    def state_dict(self) -> dict[str, Any]:
        return self.core.state_dict() | {"variables": self._everything().get()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.core.load_state_dict(state)
        self._everything().set(state["variables"])


def _built_in(name: str, make_policy: Callable[[str], Any]) -> tuple[Any, dict[str, Any]]:
    """The policy in a scope that is numbered if the graph has one already, and its variables without that number."""
    scope, before = free_scope(name), len(tf.global_variables())
    policy = make_policy(scope)
    made = tf.global_variables()[before:]
    if not made:
        raise UsageError("The policy made no variables. Make them with tf.get_variable, under the name it is given.")
    return policy, {variable.name.replace(f"{scope}/", f"{name}/", 1): variable for variable in made}


def _network_of(policy: Any, algorithm: str) -> Network:
    if getattr(policy, "recurrent", False) or getattr(policy, "initial_state", None) is not None:
        raise no_recurrence(algorithm)
    if hasattr(policy, "X"):
        return policies._network_of(policy)
    if missing := [name for name in ("pd", "vpred", "act") if not hasattr(policy, name)]:
        raise UsageError(f"The policy has no {missing[0]}. It needs pd, vpred and act, as ppo1.mlp_policy's have.")
    values = policy.vpred if policy.vpred.shape.rank == 1 else policy.vpred[:, 0]
    return Network(_placeholder_behind(policy.pd.flatparam()), policy.pd, values)


def _placeholder_behind(output: Tensor) -> Tensor:
    seen, waiting = set(), [output.op]
    while waiting:
        if (operation := waiting.pop()) not in seen:
            seen.add(operation)
            waiting += [tensor.op for tensor in operation.inputs]
    found = [operation.outputs[0] for operation in seen if operation.type == "Placeholder"]
    if len(found) != 1:
        raise UsageError(f"The policy must take one placeholder, of observations, but takes {len(found)}.")
    return found[0]
