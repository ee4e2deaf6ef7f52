"""Pooling the statistics of a `VecNormalize(shared=True)` over ranks."""

from typing import Any

from baselines_repro.core.envs.vector.normalize import VecNormalize, find_normalizer
from baselines_repro.core.mpi import Ranks

_STEPS_BETWEEN_MEETINGS = 128  # For ranks that train apart, some of which update after every step.


class NormalizerSync:
    """Every meeting is the same call, and a rank that has finished goes on coming to them, so none is left waiting.

    Ranks that train one model meet before each update, so a checkpoint never has anything that is yet to be shared.
    """

    def __init__(self, normalizer: VecNormalize, ranks: Ranks, train_together: bool) -> None:
        self._normalizer, self._ranks, self._train_together = normalizer, ranks, train_together
        self._steps_at_meeting = 0

    @classmethod
    def of(cls, env: Any, learners: Ranks) -> "NormalizerSync | None":
        """`learners` are the ranks that train this model. If it has one to itself, the whole job shares."""
        normalizer = find_normalizer(env)
        if normalizer is None or not normalizer.shared:
            return None
        ranks = learners if learners.size > 1 else Ranks.join()
        return cls(normalizer, ranks, learners.size > 1) if ranks.size > 1 else None

    def after_rollout(self, steps: int) -> bool:
        """Whether to go on, which is not so once a rank that the update needs has stopped."""
        if not self._train_together and steps - self._steps_at_meeting < _STEPS_BETWEEN_MEETINGS:
            return True
        self._steps_at_meeting = steps
        return not (any(self._meet(has_finished=False)) and self._train_together)

    def finish(self) -> None:
        while not all(self._meet(has_finished=True)):
            pass

    def _meet(self, has_finished: bool) -> tuple[bool, ...]:
        """Returns which ranks have finished."""
        own = self._normalizer.all_statistics()
        finished, *offers = zip(*self._ranks.gather((has_finished, *(part.offer() for part in own))), strict=True)
        for statistics, of_all_ranks in zip(own, offers, strict=True):
            statistics.merge(of_all_ranks)
        return finished
