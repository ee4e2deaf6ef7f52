"""Internal: what PPO1's stock policies share."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Space
from numpy.typing import ArrayLike
from tensorflow import Tensor

from baselines_repro.common.tf_util import normc_initializer
from baselines_repro.core.agents.actor_critic import live_policy
from baselines_repro.core.masks import check_mask_fits, with_given_mask
from baselines_repro.core.nests import Nest, leaves
from baselines_repro.core.networks.bounded import pdtype_for
from baselines_repro.core.networks.inputs import observation_placeholder
from baselines_repro.core.networks.layers import constant_variable
from baselines_repro.core.networks.masking import masked
from baselines_repro.core.networks.network import Network
from baselines_repro.core.runtime.session import SessionFinder, in_graph_mode
from baselines_repro.core.spaces import as_batch, as_gymnasium


def dense(x: Tensor, scope: str, width: int, length: float, names: tuple[str, str] = ("kernel", "bias")) -> Tensor:
    """A layer whose columns start with this `length`."""
    with tf.variable_scope(scope):
        kernel = tf.get_variable(names[0], [x.shape[1], width], initializer=normc_initializer(length))
        return tf.matmul(x, kernel) + constant_variable(names[1], [width])


class BasePolicy:
    """A subclass sets `pd` and `vf` from `X`, less any mask, inside `_building`."""

    recurrent = False
    pd: Any
    vf: Tensor

    @contextlib.contextmanager
    def _building(
        self, name: str, reuse: bool, ob_space: Space, ac_space: Space, distribution: str | None = None
    ) -> Iterator[None]:
        self._spaces = as_gymnasium(ob_space), as_gymnasium(ac_space)
        check_mask_fits(*self._spaces)
        with in_graph_mode(), tf.variable_scope(name, reuse=reuse or None) as scope:
            self.scope, self._find_session = scope.name, SessionFinder()
            self.pdtype, self.X = pdtype_for(ac_space, distribution), observation_placeholder(ob_space, name="ob")
            yield
            self.pd = masked(self.pd, self.X)
            self.ob, self.vpred, self.ac = self.X, self.vf, self.pd.sample()

    @functools.cached_property
    def _policy(self) -> Any:
        return live_policy(self._find_session(), Network(self.X, self.pd, self.vf), *self._spaces)

    def act(self, stochastic: bool, ob: Nest, *, action_masks: ArrayLike | None = None) -> tuple[np.ndarray, float]:
        """The action and the value of one observation."""
        ob = with_given_mask(self._spaces[0], ob, action_masks)
        if self._policy is None:  # A user has replaced how the distribution draws, which only the graph can do.
            feed = dict(zip(leaves(self.X), leaves(as_batch(self._spaces[0], ob)[0]), strict=True))
            actions, values = self._find_session().run([self.ac if stochastic else self.pd.mode(), self.vf], feed)
            return actions[0], values[0]
        actions, values, _, _ = self._policy.step(ob, deterministic=not stochastic)
        return actions[0], values[0]

    def get_variables(self) -> list[Any]:
        every = self._find_session.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
        return [own for own in every if own.name.startswith(f"{self.scope}/") and "/Adam" not in own.name]

    def get_trainable_variables(self) -> list[Any]:
        return [variable for variable in self.get_variables() if variable.trainable]

    def get_initial_state(self) -> list:
        return []
