"""Pooling the statistics of a `VecNormalize(shared=True)` over ranks."""

from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.normalize import VecNormalize, find_normalizer
from baselines_repro.core.mpi import Ranks

_STEPS_BETWEEN_EXCHANGES = 128  # For ranks that train apart, some of which update after every step.


class NormalizerSync:
    """A rank that has finished goes on exchanging statistics until all have, so that no rank is left waiting.

    Ranks that train one model exchange before each update, so a checkpoint never has anything that is yet to be shared.
    """

    def __init__(self, normalizer: VecNormalize, ranks: Ranks, train_together: bool) -> None:
        self._normalizer, self._ranks, self._train_together = normalizer, ranks, train_together
        self._steps_at_exchange = 0

    @classmethod
    def of(cls, env: VecEnv, learners: Ranks) -> "NormalizerSync | None":
        """`learners` are the ranks that train this model. If it has one to itself, the whole job shares."""
        normalizer = find_normalizer(env)
        if normalizer is None or not normalizer.shared:
            return None
        ranks = learners if learners.size > 1 else Ranks.join()
        return cls(normalizer, ranks, learners.size > 1) if ranks.size > 1 else None

    def after_rollout(self, steps: int) -> bool:
        """Whether to go on, which is not so once a rank that the update needs has stopped."""
        if not self._train_together and steps - self._steps_at_exchange < _STEPS_BETWEEN_EXCHANGES:
            return True
        self._steps_at_exchange = steps
        return not (any(self._exchange(has_finished=False)) and self._train_together)

    def finish(self) -> None:
        while not all(self._exchange(has_finished=True)):
            pass

    def _exchange(self, has_finished: bool) -> tuple[bool, ...]:
        """Returns which ranks have finished."""
        own = self._normalizer.all_statistics()
        finished, *offers = zip(*self._ranks.gather((has_finished, *(part.offer() for part in own))), strict=True)
        for statistics, of_all_ranks in zip(own, offers, strict=True):
            statistics.merge(of_all_ranks)
        return finished
