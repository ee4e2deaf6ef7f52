"""An environment in which a model that is still training is scored."""

import contextlib

from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.normalize import evaluating, find_normalizer, frozen_normalizer


class EvaluationEnv:
    """Within its `with`, the batch shows observations as the training one does, and gives the task's own rewards."""

    def __init__(self, env: VecEnv, training_env: VecEnv) -> None:
        self._source = find_normalizer(training_env)
        if self._source and self._source.norm_obs and not find_normalizer(env):
            env = frozen_normalizer(env, self._source.describe())
        self._env, self._open = env, contextlib.ExitStack()

    def __enter__(self) -> VecEnv:
        if self._source and (own := find_normalizer(self._env)) and own is not self._source:
            own.continue_from(self._source.describe() | {"returns": None})
        self._open.enter_context(evaluating(self._env))
        return self._env

    def __exit__(self, *exception: object) -> None:
        self._open.close()
