"""Adam on a flat gradient that is summed over ranks, for users' own loops."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from baselines_repro.common.tf_util import GetFlat, SetFromFlat
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Communicator, Ranks

__all__ = ["MpiAdam"]

_STEPS_BETWEEN_CHECKS = 100


class MpiAdam:
    def __init__(
        self,
        var_list: Sequence[Any],
        *,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-08,
        scale_grad_by_procs: bool = True,
        comm: Communicator | None = None,
    ) -> None:
        self.var_list, self.beta1, self.beta2, self.epsilon = var_list, beta1, beta2, epsilon
        self.scale_grad_by_procs, self._ranks = scale_grad_by_procs, Ranks.join(comm)
        self.getflat, self.setfromflat = GetFlat(var_list), SetFromFlat(var_list)
        self.m, self.v = np.zeros((2, self.getflat.op.shape[0] or 0), np.float32)
        self.t = 0

    def update(self, localg: np.ndarray, stepsize: float) -> None:
        """Every rank must call this, with its own gradient."""
        if self.t % _STEPS_BETWEEN_CHECKS == 0:
            self.check_synced()
        combine = self._ranks.average if self.scale_grad_by_procs else self._ranks.total
        gradient, self.t = combine(np.asarray(localg, np.float32)), self.t + 1
        self.m = self.m + (gradient - self.m) * (1 - self.beta1)
        self.v = self.v + (gradient * gradient - self.v) * (1 - self.beta2)
        rate = stepsize * (1 - self.beta2**self.t) ** 0.5 / (1 - self.beta1**self.t)
        self.setfromflat(self.getflat() - rate * self.m / (np.sqrt(self.v) + self.epsilon))

    def sync(self) -> None:
        """Give every rank the weights of rank 0."""
        self.setfromflat(self._ranks.broadcast(self.getflat()))

    def check_synced(self) -> None:
        if len(set(self._ranks.gather(self.getflat().tobytes()))) > 1:
            raise UsageError("The ranks' weights differ. Call sync after initialising or loading them.")
