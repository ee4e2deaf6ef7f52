"""The act function of the Q-learners: epsilon-greedy on a network that is in a graph, or that came from a file."""

import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import spaces
from numpy.typing import ArrayLike
from tensorflow import Operation, Tensor, Variable

from baselines_repro.core.acting.choices import Bins, EpsilonGreedy
from baselines_repro.core.acting.sampling import noise_generator
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import launched_rank
from baselines_repro.core.masks import check_mask_fits, has_mask, refuse_mask
from baselines_repro.core.nests import Nest, have_same_parts, is_nested, map_nest, named_leaves
from baselines_repro.core.networks.layers import constant_variable
from baselines_repro.core.networks.q_values import only_legal
from baselines_repro.core.runtime.session import SessionFinder, calls_of
from baselines_repro.core.runtime.weights import Weights, variables_under
from baselines_repro.core.saved.graphs import describe_graph
from baselines_repro.core.saved.policy import EnvDescription, Given, as_ours, describe_policy, open_policy
from baselines_repro.core.spaces import as_batch, space_nest


class Input(Protocol):
    """A batch of observations in a graph. One that a user wrote may lack the `placeholder` and the `space`."""

    placeholder: Any  # A nest of tensors.

    def get(self) -> Any: ...

    def make_feed_dict(self, data: Nest) -> dict[Tensor, np.ndarray]: ...


# (an Input, a variable scope, whether to reuse its variables) -> the Q-values [B, n], or `branching.Branches`
QFunction = Callable[[Any, str, bool], Any]


@dataclass(frozen=True)
class Scopes:
    """Where the copies of the network keep their variables."""

    online: str = "q_func"
    target: str = "target_q_func"
    perturbed: str = "perturbed_q_func"
    adaptive: str = "adaptive_q_func"


def placeholder_of(inputs: Input) -> Any:
    """None if the user wrote the input."""
    return getattr(inputs, "placeholder", None)


class QActor(ABC):
    observation_space: Any  # None if a user's input does not tell.
    chooser: EpsilonGreedy | Bins
    generator: np.random.Generator

    @abstractmethod
    def q_values(self, observations: Nest) -> np.ndarray:
        """[B, n], with the branches side by side. An illegal action's is minus infinity."""

    @abstractmethod
    def contents(self) -> dict[str, Any]:
        """What the saved file holds."""

    @property
    def indices(self) -> EpsilonGreedy:
        return self.chooser.indices if isinstance(self.chooser, Bins) else self.chooser

    def set_epsilon(self, epsilon: float) -> None:
        self.indices.epsilon = float(epsilon)

    def __call__(self, ob: Nest, stochastic: bool = True, update_eps: float = -1) -> np.ndarray:
        if update_eps >= 0:
            self.set_epsilon(update_eps)
        return self._choose(self.q_values(ob), stochastic)

    def _choose(self, q: np.ndarray, stochastic: bool) -> np.ndarray:
        return self.indices.sample(self.generator, q) if stochastic else self.indices.choose(q)

    def _as_rows(self, observations: Nest) -> Nest:
        """Old scripts pass one observation or a batch, with axes of length 1 to spare."""

        def rows(space: spaces.Box, values: ArrayLike) -> np.ndarray:
            array = np.asarray(values)
            sizes, wanted = array.squeeze().shape, tuple(size for size in space.shape if size != 1)
            return array.reshape(-1, *space.shape) if wanted in (sizes, sizes[1:]) else array

        if self.observation_space is None:
            return observations
        parts = space_nest(self.observation_space)
        if isinstance(parts, tuple) and isinstance(observations, list | np.ndarray):  # A list of observations.
            observations = map_nest(lambda _, *own: np.array(own), parts, *observations)
        elif not have_same_parts(parts, observations) and (is_nested(parts) or _ends_in_info(observations)):
            return as_batch(self.observation_space, observations)[0]  # It takes a list, and explains what is wrong.
        return as_batch(self.observation_space, map_nest(rows, parts, observations))[0]


def _ends_in_info(observations: Nest) -> bool:
    return isinstance(observations, tuple) and isinstance(observations[-1], dict)


class SavedQActor(QActor):
    def __init__(self, source: Location, threads: int | None = None, given: Given | None = None) -> None:
        self._contents = as_ours(source, read_any(source), given or Given(), quietly=True)
        policy = open_policy(source, self._contents, threads=threads)._policy
        if not isinstance(policy.sampler, EpsilonGreedy | Bins):
            raise UsageError(
                f"{source} holds a policy of {self._contents['algorithm']}, which has no act function. "
                "Open it with baselines_repro.load."
            )
        self.observation_space, self.chooser, self._forward = policy.observation_space, policy.sampler, policy.forward
        self.generator = policy.generator

    def q_values(self, observations: Nest) -> np.ndarray:
        return self._forward(self._as_rows(observations), None, None).head

    def contents(self) -> dict[str, Any]:
        variables, epsilon = self._contents["variables"], np.array(self.indices.epsilon, np.float32)
        return self._contents | {
            "variables": {name: epsilon if name.endswith("/eps:0") else value for name, value in variables.items()},
            "acting": self._contents["acting"] | {"choice": self.chooser.describe()},
        }


class LiveQActor(QActor):
    """Builds the network in the current variable scope. Without a `session`, it uses the default one of its graph."""

    def __init__(
        self,
        make_input: Callable[[str], Input],
        q_func: QFunction,
        chooser: EpsilonGreedy | Bins,
        scopes: Scopes = Scopes(),
        session: tf.Session | None = None,
    ) -> None:
        self.make_input, self._q_func, self.chooser, self.scopes = make_input, q_func, chooser, scopes
        self.scope, self.find_session = tf.get_variable_scope().name, SessionFinder(session)
        self.input = make_input("observation")
        self._make_scalars()
        self.q, self.online = self.build_copy(self.input, scopes.online)
        space: Any = getattr(self.input, "space", None)
        self.observation_space = space
        if has_mask(space):
            if not isinstance(chooser.space, spaces.Discrete):
                refuse_mask(space, "bdq")
            check_mask_fits(space, chooser.space)
            self.indices.masked = True
        self.head: Tensor = only_legal(getattr(self.q, "head", self.q), placeholder_of(self.input))
        self.generator = noise_generator(launched_rank())
        self.env_description = EnvDescription()
        self.more_variables: list[Variable] = []  # The optimiser's, some of which are outside the scope.
        self._weights: Weights | None = None

    def build_copy(self, inputs: Input, scope: str, reuse: bool = False) -> tuple[Any, list[Variable]]:
        """The network's outputs, and its variables."""
        before = len(tf.global_variables())
        q, variables = self._q_func(inputs, scope, reuse), variables_under(scope)
        if not variables or (reuse and len(tf.global_variables()) > before):
            raise UsageError(
                "The Q-function must make its variables with tf.get_variable, inside `with tf.variable_scope(scope, "
                "reuse=reuse)`. Keras layers and tf.Variable cannot be shared that way; a2c.utils has fc and conv."
            )
        return q, variables

    def _make_scalars(self) -> None:
        is_taken = any(variable.name == f"{self.scope}/eps:0" for variable in tf.global_variables())
        if is_taken and not tf.get_variable_scope().reuse:
            raise UsageError(f"The graph has a DQN under {self.scope!r} already. Give this one another scope=.")
        self._epsilon = constant_variable("eps", [])
        self._new_epsilon = tf.placeholder(tf.float32, [], "update_eps")
        self._assign_epsilon = self._epsilon.assign(self._new_epsilon).op
        self._read_epsilon = tf.identity(self._epsilon)

    def run(
        self, feed: Mapping[Tensor, Any], fetches: list[Tensor], targets: Sequence[Operation] = ()
    ) -> list[np.ndarray]:
        try:
            return calls_of(self.find_session()).run(feed, fetches, targets)
        except tf.errors.FailedPreconditionError as error:
            raise UsageError("The network has no weights in this session. Call tf_util.initialize() first.") from error

    def set_epsilon(self, epsilon: float) -> None:
        super().set_epsilon(epsilon)
        self.run({self._new_epsilon: epsilon}, [], [self._assign_epsilon])

    def q_values(self, observations: Nest) -> np.ndarray:
        return self._evaluate(self.head, observations)

    def _evaluate(self, q: Tensor, observations: Nest) -> np.ndarray:
        """This also takes note of epsilon, since the user may have loaded the variable."""
        values, epsilon = self.run(self.input.make_feed_dict(self._as_rows(observations)), [q, self._read_epsilon])
        if epsilon != np.float32(self.indices.epsilon):
            self.indices.epsilon = float(epsilon)
        return values

    def saved_name(self, variable: Variable) -> str:
        """A second model in a graph has a numbered scope, which its file leaves out."""
        if not re.fullmatch(r"deepq_\d+", self.scope):
            return variable.name
        return variable.name.replace(f"{self.scope}/", "deepq/").replace(f"{self.scope}_1/", "deepq_1/")

    @functools.cached_property
    def _acting(self) -> dict[str, Any]:
        if self.observation_space is None:
            raise UsageError("To be saved, an act function needs one of the inputs in deepq.utils, or a placeholder.")
        everything = Weights(self.find_session(), self._by_name(self.find_session.graph.get_collection("variables")))
        return describe_graph(named_leaves(self.input.placeholder, "observations"), {"head": self.head}, everything)

    def _by_name(self, variables: list[Variable]) -> dict[str, Variable]:
        """The actor's own variables go by their saved names, which take precedence over those of the others."""
        own = {self.saved_name(variable): variable for variable in variables if self._owns(variable)}
        return {variable.name: variable for variable in variables if not self._owns(variable)} | own

    def _owns(self, variable: Variable) -> bool:
        return variable.name.startswith(f"{self.scope}/") or any(variable is own for own in self.more_variables)

    @property
    def weights(self) -> Weights:
        """All its variables: the networks, epsilon and the optimiser's."""
        session, known = self.find_session(), self._weights
        own = [variable for variable in session.graph.get_collection("variables") if self._owns(variable)]
        if known is None or known.session is not session or len(known.variables) != len(own):
            known = self._weights = Weights(session, self._by_name(own))
        return known

    def describe_acting(self) -> dict[str, Any]:
        self.indices.epsilon = self.run({}, [self._read_epsilon])[0].item()
        return self._acting | {"choice": self.chooser.describe()}

    def contents(self) -> dict[str, Any]:
        acting, variables, session = self.describe_acting(), self.weights.get(), self.find_session()
        if shared := [name for name in acting.get("weights", ()) if name not in variables]:  # From outside the scope.
            known = self._by_name(session.graph.get_collection("variables"))
            variables |= Weights(session, {name: known[name] for name in shared}).get()
        algorithm = "deepq" if isinstance(self.chooser.space, spaces.Discrete) else "bdq"
        return describe_policy(
            algorithm,
            self.env_description,
            self.observation_space,
            self.chooser.space,
            variables=variables,
            acting=acting,
        )
