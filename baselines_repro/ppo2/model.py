"""PPO2's networks, loss and optimiser, with the attributes that Baselines gave them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import Space
from tensorflow import Tensor

from baselines_repro.common.policy_model import PolicyModel
from baselines_repro.core import settings as check
from baselines_repro.core.agents.extras import Extras
from baselines_repro.core.algorithms import ppo
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import standardized
from baselines_repro.core.mpi import Communicator, Ranks
from baselines_repro.core.nests import Nest, leaves
from baselines_repro.core.runtime.session import building, calls_of

__all__ = ["Model"]


class Model(PolicyModel):
    """Built in the default graph and session. Every rank of `comm` starts with rank 0's weights."""

    _microbatch_size: int | None = None

    def __init__(
        self,
        *,
        policy: Callable[..., Any],
        ob_space: Space,
        ac_space: Space,
        nbatch_act: int,
        nbatch_train: int,
        nsteps: int,
        ent_coef: float,
        vf_coef: float,
        max_grad_norm: float | None,
        mpi_rank_weight: float = 1,
        comm: Communicator | None = None,
        microbatch_size: int | None = None,
        _extras: Extras = Extras(),  # noqa: B008
    ) -> None:
        if microbatch_size is not None and nbatch_train % check.count("microbatch_size", microbatch_size):
            raise UsageError(f"microbatch_size={microbatch_size} must divide the minibatch of {nbatch_train} steps.")
        self._microbatch_size, self._ranks = microbatch_size, Ranks.join(comm, mpi_rank_weight)
        rows = microbatch_size or nbatch_train

        def checked_policy(*arguments: object) -> Any:
            built = policy(*arguments)
            if microbatch_size and built.initial_state is not None:
                raise UsageError("Microbatches would cut a recurrent network's sequences. Use more minibatches.")
            return built

        super().__init__("ppo2", checked_policy, ob_space, ac_space, nbatch_act, rows, nsteps, _extras.normalize_values)
        with building(self.sess):
            model = self._model = ppo.Model(
                self.actor_critic.graph,
                self._ranks,
                ent_coef=ent_coef,
                vf_coef=vf_coef,
                max_grad_norm=max_grad_norm,
                masked=bool(_extras.num_virtual_goals),
                auxiliary_losses=self.auxiliary_losses,
            )
        self.actor_critic.add_variables(model.variables)
        if self._ranks.size > 1:
            self.actor_critic.everything.set(self._ranks.broadcast(self.actor_critic.everything.get()))

        learner = model.learner
        self.A, self.ADV, self.R = model.actions, model.advantages, model.returns
        self.OLDNEGLOGPAC, self.OLDVPRED = model.old_neglogp, model.old_values
        self.LR, self.CLIPRANGE = learner.settings["lr"], learner.settings["cliprange"]
        self.trainer, self._train_op = learner.optimizer.trainer, learner.train_op
        self.grads, self.var = learner.clipped, list(learner.trained.values())
        self.loss_names, self.stats_list = list(model.stats), list(model.stats.values())
        self._more_scalars: dict[Tensor, float] = {}

    def auxiliary_losses(self, minibatch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Override this to add scalars to the loss, each of which is logged by its name. It may make variables.

        `minibatch` has the placeholders: "observations", "actions", "returns", and the old "values" and "neglogp".
        """
        return {}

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
    ) -> list[np.ndarray]:
        """One step on a minibatch. Returns the statistics in `loss_names`, from before the step."""
        rows = dict(zip(leaves(self.train_model.X), leaves(obs), strict=True))
        rows |= {self.A: actions, self.R: returns, self.OLDVPRED: values, self.OLDNEGLOGPAC: neglogpacs}
        rows[self.ADV] = standardized(np.subtract(returns, values))
        if states is not None:
            rows |= {self.train_model.S: states, self.train_model.M: masks}
        scalars = {self.LR: lr, self.CLIPRANGE: cliprange, **getattr(self, "_more_scalars", {})}
        if self._microbatch_size:
            return list(self._model.learner.train_in_parts(rows, scalars, len(returns) // self._microbatch_size))
        return calls_of(self.sess).run(rows | scalars, self.stats_list, [self._train_op])
