"""PPO2's networks, loss and optimiser, with the attributes that Baselines gave them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from baselines_repro.common.policies import _network_of
from baselines_repro.common.policy_model import PolicyModel
from baselines_repro.core import settings as check
from baselines_repro.core.agents.extras import Extras
from baselines_repro.core.algorithms import ppo
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, leaves
from baselines_repro.core.runtime.optimizer import Adam
from baselines_repro.core.runtime.session import calls_of
from baselines_repro.core.spaces import as_gymnasium

__all__ = ["Model"]


class Model(PolicyModel):
    """Built in the default graph and session. Every rank of `comm` starts with rank 0's weights."""

    _algorithm = "ppo2"
    _microbatch_size: int | None = None

    def __init__(
        self,
        *,
        policy: Callable[..., Any],
        ob_space: Any,
        ac_space: Any,
        nbatch_act: int,
        nbatch_train: int,
        nsteps: int,
        ent_coef: float,
        vf_coef: float,
        max_grad_norm: float | None,
        mpi_rank_weight: float = 1,
        comm: Any = None,
        microbatch_size: int | None = None,
        _extras: Extras = PolicyModel._extras,
    ) -> None:
        if microbatch_size is not None and nbatch_train % check.count("microbatch_size", microbatch_size):
            raise UsageError(f"microbatch_size={microbatch_size} must divide the minibatch of {nbatch_train} steps.")
        self._microbatch_size, self._extras = microbatch_size, _extras
        self._ranks = ranks = Ranks.join(comm, mpi_rank_weight)

        def checked_policy(*arguments: Any) -> Any:
            built = policy(*arguments)
            if microbatch_size and built.initial_state is not None:
                raise UsageError("Microbatches would cut a recurrent network's sequences. Use more minibatches.")
            return built

        with self._building(ob_space, ac_space):
            variables = self._build_policies(checked_policy, nbatch_act, microbatch_size or nbatch_train, nsteps)
            network, masked = _network_of(self.train_model), bool(_extras.num_virtual_goals)
            objective = ppo.Objective(network, as_gymnasium(ac_space), ent_coef, vf_coef, masked=masked)
            optimizer = Adam(ppo.ADAM_EPSILON)
            self._learner = objective.learner(self.sess, variables, optimizer, ranks, max_grad_norm)
        self._initialize(variables, optimizer.variables)
        if ranks.size > 1:
            self._core.weights.set(ranks.broadcast(self._core.weights.get()))

        self.A, self.ADV, self.R = objective.actions, objective.advantages, objective.returns
        self.OLDNEGLOGPAC, self.OLDVPRED = objective.old_neglogp, objective.old_values
        self.LR, self.CLIPRANGE = optimizer.learning_rate, objective.settings["cliprange"]
        self.trainer, self._train_op = optimizer.trainer, self._learner.train_op
        self.grads, self.var = self._learner.clipped, list(self._learner.trained.values())
        self.loss_names, self.stats_list = list(ppo.STAT_NAMES), list(objective.stats)
        self._more_scalars: dict[Any, float] = {}

    def train(
        self,
        lr: float,
        cliprange: float,
        obs: Nest,
        returns: np.ndarray,
        masks: np.ndarray,
        actions: np.ndarray,
        values: np.ndarray,
        neglogpacs: np.ndarray,
        states: np.ndarray | None = None,
    ) -> list[float]:
        """One step on a minibatch. Returns the statistics in `loss_names`, from before the step."""
        rows = dict(zip(leaves(self.train_model.X), leaves(obs), strict=True))
        rows |= {self.A: actions, self.R: returns, self.OLDVPRED: values, self.OLDNEGLOGPAC: neglogpacs}
        rows[self.ADV] = ppo.standardized(np.subtract(returns, values))
        if states is not None:
            rows |= {self.train_model.S: states, self.train_model.M: masks}
        scalars = {self.LR: lr, self.CLIPRANGE: cliprange, **getattr(self, "_more_scalars", {})}
        if self._microbatch_size:
            return list(self._learner.train_in_parts(rows, scalars, len(returns) // self._microbatch_size))
        return calls_of(self.sess).run(rows | scalars, self.stats_list, [self._train_op])
