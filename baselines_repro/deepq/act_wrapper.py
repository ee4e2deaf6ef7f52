"""The act function as users hold it. Pickles name this module and class, so neither may move."""

import io
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from gymnasium import Env
from numpy.typing import ArrayLike

from baselines_repro import logger
from baselines_repro.core import settings as check
from baselines_repro.core.acting.choices import Bins
from baselines_repro.core.algorithms.dqn.actor import QActor, SavedQActor
from baselines_repro.core.checkpoints.archive import Location, write_archive
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import with_given_mask
from baselines_repro.core.nests import Nest
from baselines_repro.core.saved.policy import Given

__all__ = ["ActWrapper", "load", "load_act"]


class ActWrapper:
    """`act(observations, stochastic=True, update_eps=-1)` chooses an action for each of a batch of observations.

    With `stochastic` an action is random with probability epsilon, which `update_eps` sets unless it is negative.
    For N branches it gives their indices: [N] for one observation, and [B, N] for more.
    If the task's mask is not in its observations, pass it as `action_masks`.

    It pickles as the file that `save` writes, which holds no code.
    """

    initial_state = None

    def __init__(self, act: Callable[..., np.ndarray], act_params: Mapping[str, Any] | None = None) -> None:
        self._act: Any = act._act if isinstance(act, ActWrapper) else act
        self._act_params = act_params  # The original rebuilt the network from these. Here its graph is saved.

    def _call(self, *args: Any, action_masks: ArrayLike | None = None, **kwargs: Any) -> np.ndarray:
        space: Any = getattr(self._act, "observation_space", None)
        if action_masks is not None:
            args = (with_given_mask(space, args[0] if args else kwargs.pop("ob"), action_masks), *args[1:])
        return self._act(*args, **kwargs)

    def __call__(self, *args: Any, **kwargs: Any) -> np.ndarray:
        actions = self._call(*args, **kwargs)
        is_one_row_of_branches = isinstance(self._act, QActor) and actions.ndim > 1 and len(actions) == 1
        return actions[0] if is_one_row_of_branches else actions

    def step(self, observation: Nest, **kwargs: Any) -> tuple[np.ndarray, None, None, None]:
        """As a model's `step`: a batch of actions in the task's own units, for one observation or a batch."""
        actions = self._call(observation, **{name: value for name, value in kwargs.items() if name not in ("S", "M")})
        chooser = getattr(self._act, "chooser", None)
        return chooser.actions_at(actions) if isinstance(chooser, Bins) else actions, None, None, None

    def save(self, path: Location) -> None:
        """Write the file that `load`, `load_act`, `learn(load_path=...)` and `evaluate` open."""
        if not isinstance(self._act, QActor):
            raise UsageError("Only an act function from build_act, build_train, learn or load can be saved.")
        write_archive(path, self._act.contents())

    def save_act(self, path: Location | None = None) -> None:
        """`save`, by default as model.pkl in the log folder."""
        self.save(Path(logger.get_dir() or ".", "model.pkl") if path is None else path)

    @classmethod
    def load(
        cls, path: Location, num_cpu: int | None = None, *, q_func: Callable | None = None, env: Env | None = None
    ) -> Self:
        """Open a saved or pickled act function, without running code from it. It uses no default graph or session.

        `num_cpu` is the most threads for a network that needs TensorFlow to run. Most run in NumPy.
        One of the originals' pickles needs its `q_func` again if that was your own, and says if it needs `env`.
        """
        return cls(SavedQActor(path, check.period("num_cpu", num_cpu), Given(env, network=q_func)))

    @classmethod
    def load_act(cls, path: Location, *, q_func: Callable | None = None, env: Env | None = None) -> Self:
        return cls.load(path, q_func=q_func, env=env)

    def __getstate__(self) -> bytes:
        self.save(file := io.BytesIO())
        return file.getvalue()

    def __setstate__(self, state: bytes) -> None:
        self._act, self._act_params = SavedQActor(io.BytesIO(state)), None

    def __reduce__(self) -> tuple:
        return ActWrapper, (None,), self.__getstate__()


load, load_act = ActWrapper.load, ActWrapper.load_act
