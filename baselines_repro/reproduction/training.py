"""A job that trains with the `run` command, and so resumes as that does."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from baselines_repro.commands import run_arguments
from baselines_repro.commands.signals import Requests
from baselines_repro.commands.training import train_and_save
from baselines_repro.reproduction.jobs import read_json

_SECONDS_BETWEEN_CHECKPOINTS = 60


class Trained(NamedTuple):
    settings: dict[str, Any]  # all of them, defaults included
    seconds: float
    evaluate: Callable[[], list[float]]  # plays the plan's episodes, and gives their returns


def train(plan: Mapping[str, Any], folder: Path) -> Trained:
    _run(plan, folder)
    config = read_json(folder / "config.json")
    settings = {name: config[name] for name in ("network", "num_env", "normalize")} | config["settings"]
    return Trained(settings, read_json(folder / "result.json")["training_seconds"], list)


def _run(plan: Mapping[str, Any], folder: Path) -> None:
    flags = {
        **plan["settings"],
        **{name: plan[name] for name in ("alg", "env", "seed")},
        "num_timesteps": plan["timesteps"],
        "log_path": folder,
    }
    flags.setdefault("checkpoint_seconds", _SECONDS_BETWEEN_CHECKPOINTS)
    args, settings = run_arguments.parse(["--resume", *(f"--{name}={value}" for name, value in flags.items())])
    train_and_save(args, settings, Requests())
