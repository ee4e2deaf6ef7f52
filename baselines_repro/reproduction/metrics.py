"""A finished job's score, by the source's own measure, and its coarse learning curve."""

import contextlib
import itertools
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro.commands import episodes
from baselines_repro.core.envs import catalogue
from baselines_repro.core.errors import UsageError
from baselines_repro.core.saved.policy import load
from baselines_repro.plotting.logs import is_monitor
from baselines_repro.plotting.runs import read_run
from baselines_repro.reproduction.jobs import read_json

CURVE_POINTS = 50
_UNSEEN_SEEDS = 1_000_000  # So that evaluation starts from states that training and demonstrations did not.
_EVALUATION = re.compile(r"and (\d+) steps, the evaluation averaged (\S+)\.$", re.MULTILINE)


def measure(plan: Mapping[str, Any], folder: Path) -> tuple[float, list[float | None]]:
    budget, metric = plan["timesteps"], plan["metric"]
    steps, returns = _evaluations(folder) if metric == "eval_return_last20" else _episodes(folder)
    if metric == "train_return":
        counted = last_tenth(steps, returns, budget)
    else:
        counted = returns[-20:] if metric == "eval_return_last20" else play(plan, folder)
    if not counted.size:
        raise UsageError(f"No episode ended in {budget} steps, so there is no score. Give a larger budget.")
    if not math.isfinite(score := float(counted.mean())):
        raise UsageError(f"The score is {score}.")
    return score, coarse_curve(steps, returns, budget)


def last_tenth(steps: np.ndarray, returns: np.ndarray, budget: float) -> np.ndarray:
    """The returns of the episodes that end in it, or else of the last one, since a short run may end none so late."""
    late = returns[steps > 0.9 * budget]
    return late if late.size else returns[-1:]


def coarse_curve(steps: np.ndarray, returns: np.ndarray, budget: int) -> list[float | None]:
    """The mean return in each equal part of the budget: the part before's if no episode ends there, or else None."""
    if not budget or not steps.size:
        return []
    parts = np.clip(np.ceil(steps * CURVE_POINTS / budget) - 1, 0, CURVE_POINTS - 1)
    curve: list[float | None] = [None]
    for part in range(CURVE_POINTS):
        inside = returns[parts == part]
        curve.append(float(f"{inside.mean():.4g}") if inside.size else curve[-1])
    return curve[1:]


def play(plan: Mapping[str, Any], folder: Path) -> np.ndarray:
    """The returns of the folder's policy."""
    seed, wrappers = plan["seed"] + _UNSEEN_SEEDS, (read_json(folder / "config.json") or {}).get("wrapper") or []
    policy = load(folder / "policy.zip", seed=seed)
    task = {"env_id": catalogue.current_id(plan["env"]), "env_kwargs": None, "wrappers": wrappers}
    venv, monitor = episodes.make_env(policy, seed, **task, max_steps=episodes.MAX_STEPS)
    with contextlib.closing(venv):
        played = episodes.play(policy, venv, monitor, deterministic=not plan["stochastic"])
        return np.array([score for score, _ in itertools.islice(played, plan["episodes"])])


def _episodes(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    run = read_run(folder, sorted(filter(is_monitor, folder.iterdir())))
    return run.steps, run.returns


def _evaluations(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    steps, returns = np.array(_EVALUATION.findall((folder / "log.txt").read_text()), float).reshape(-1, 2).T
    return steps, returns
