"""`run`'s evaluation during training, on an environment made as `evaluate` would make it."""

import argparse
import contextlib
import functools
from pathlib import Path
from typing import Any

from baselines_repro.core.envs.recipe import Recipe, follow
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import DummyVecEnv
from baselines_repro.core.envs.vector.workers import SubprocVecEnv
from baselines_repro.core.saved.evaluation import EPISODES, MAX_STEPS, Evaluation
from baselines_repro.core.saved.policy import SavedPolicy


class RunEvaluation(Evaluation):
    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        super().__init__(
            args.env,
            args.eval_interval,
            args.eval_episodes or EPISODES,
            max_steps=args.eval_max_steps or MAX_STEPS,
            deterministic=not args.eval_stochastic,
            folder=folder,
            video=bool(args.eval_video),
        )
        self._env_id: str = args.env
        # The policy has its own copy of the xml_file.
        kwargs = {name: value for name, value in (args.env_kwargs or {}).items() if name != "xml_file"}
        self._choices = {"env_id": args.env, "env_kwargs": kwargs, "wrappers": args.wrapper}

    def _make_env(self, policy: SavedPolicy) -> VecEnv:
        # A user's task may keep state in its module, or allow one simulator in a process.
        is_users = ":" in self._env_id and not self._env_id.startswith("__main__:")
        make = functools.partial(_one_env, policy._recipe, max_steps=self._max_steps, **self._choices)
        return self._open.enter_context(contextlib.closing((SubprocVecEnv if is_users else DummyVecEnv)([make])))

    def summary(self) -> dict[str, Any]:
        """For result.json."""
        best, last = self.best, self.scores[-1] if self.scores else None
        if not (best and last):
            return {}
        scores = {"best_return": best.mean_return, "best_timesteps": best.steps, "last_return": last.mean_return}
        return {"evaluation": scores}


def _one_env(recipe: Recipe, **choices: Any) -> Any:
    return follow(recipe | {"vector_wrappers": []}, None, **choices)[0].map_envs(lambda env: env)[0]
