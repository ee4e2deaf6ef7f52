"""Playing a saved policy on its task, for `evaluate` and `run --play`."""

import argparse
import functools
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from baselines_repro.core.checkpoints.archive import blaming
from baselines_repro.core.envs import catalogue
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.wrappers.monitor import Monitor
from baselines_repro.core.saved.policy import Given, SavedPolicy
from baselines_repro.core.spaces import check_spaces_fit
from baselines_repro.core.training import playing
from baselines_repro.core.training.scores import BEST_POLICY

# Half an hour of an Atari game, the usual cap; a game that waits for a button would otherwise never end.
MAX_STEPS = 27_000


def policy_file(path: str) -> Path:
    """A saved policy, given by its own path or by that of its log folder."""
    inside, result = Path(path, "policy.zip"), Path(path, "result.json")
    if result.is_file() and not inside.is_file():  # It was saved elsewhere.
        with blaming(result):
            recorded = Path(json.loads(result.read_bytes())["policy"])
        # If that was inside the folder, it has moved with it, and the old path may now be another run's.
        moved = (
            Path(path, *recorded.parts[start:]) for start in range(len(recorded.parts)) if start or not recorded.anchor
        )
        return next((own for own in moved if own.is_file() and own != Path(path, BEST_POLICY)), recorded)
    return inside if inside.is_file() else Path(path)


def given_by(args: argparse.Namespace) -> Given:
    """What a command line says of an old file."""
    network = args.network and catalogue.import_named(args.network)
    return Given(args.env, args.activation, network, args.env_kwargs, args.wrapper)


def make_env(policy: SavedPolicy, seed: int | None, **choices: Any) -> tuple[VecEnv, Monitor]:
    """`choices` are those of `recipe.follow`."""
    venv, monitor = policy._make_env(**choices)
    check_spaces_fit(policy, venv, choices["env_id"] or str(policy.env_id))
    venv.seed(seed)
    return venv, monitor


def play(
    policy: SavedPolicy, venv: VecEnv, monitor: Monitor, deterministic: bool, show: Callable[[], object] | None = None
) -> Iterator[tuple[float, int]]:
    """Each episode's true return and length, for ever. `show` is called before every step."""
    predict, reported = functools.partial(policy._policy.predict, deterministic=deterministic), 0
    steps = playing.steps(predict, venv.step, venv.reset())
    while True:
        if show:
            show()
        next(steps)
        while reported < len(monitor.episode_rewards):
            yield monitor.episode_rewards[reported], monitor.episode_lengths[reported]
            reported += 1
