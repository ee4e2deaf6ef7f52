"""A job that trains with the `run` command, and so resumes as that does."""

import contextlib
import fcntl
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro.commands import run_arguments
from baselines_repro.commands.signals import Requests
from baselines_repro.commands.training import train_and_save
from baselines_repro.core import destinations, registry
from baselines_repro.reproduction import metrics
from baselines_repro.reproduction.jobs import read_json, shared_folder
from baselines_repro.reproduction.suite import TYPED

_SECONDS_BETWEEN_CHECKPOINTS = 60


def train(plan: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Returns what the job's score is to record of it."""
    settings, about = plan["settings"], {}
    if plan["expert"]:
        path = _demonstrate(plan, folder)
        with np.load(path) as recorded:
            settings, about = settings | {"expert_path": path}, {"expert": float(recorded["episode_returns"].mean())}
        if plan["expert"].get("cloning"):
            about["cloning"] = _score_of_cloning({**plan, "settings": settings}, folder / "cloning")
    _run({**plan, "settings": settings}, folder)
    folder = destinations.followed(folder)
    config = read_json(folder / "config.json")
    used = {name: config[name] for name in ("network", "num_env", "normalize")} | config["settings"]
    if plan["expert"]:
        del used["expert_path"]  # It differs from seed to seed.
    return {**about, "settings": used, "seconds": read_json(folder / "result.json")["training_seconds"]}


def _run(plan: Mapping[str, Any], folder: Path) -> None:
    flags = {
        "checkpoint_seconds": _SECONDS_BETWEEN_CHECKPOINTS,
        **({} if TYPED in plan["settings"] else {"original_values": True}),
        **plan["settings"],
        **{name: plan[name] for name in ("alg", "env", "seed")},
        "num_timesteps": plan["timesteps"],
        "log_path": destinations.followed(folder),
    }
    if typed := flags.pop(TYPED, []):
        del flags["alg"]  # The typed one may be bc, which stands for an algorithm and a setting.
    args, settings = run_arguments.parse(["--resume", *typed, *(f"--{name}={value}" for name, value in flags.items())])
    train_and_save(args, settings, Requests())


def _demonstrate(plan: Mapping[str, Any], folder: Path) -> Path:
    """Train the expert, unless another job has, and record it with this job's seed."""
    expert = plan["expert"]
    task = {name: plan["settings"][name] for name in ("env_kwargs", "wrapper") if name in plan["settings"]}
    training = {name: expert.get(name, plan[name]) for name in ("env", "alg", "timesteps", "seed")}
    training["settings"] = task | expert["settings"]
    trained = shared_folder(destinations.followed(folder), training) if "seed" in expert else folder / "expert"
    with _one_at_a_time(trained):
        _run(training, trained)
    path = destinations.followed(folder) / "expert" / "demonstrations.npz"
    path.unlink(missing_ok=True)  # A broken job may have left half of it, and its seed records the same again.
    flags = {**task, "env_id": plan["env"], "episodes": expert["episodes"], "seed": plan["seed"]}
    flags |= {"task": "sample", "load_model_path": destinations.followed(trained), "expert_path": path}
    registry.algorithm_module("gail", "__main__").main([f"--{name}={value}" for name, value in flags.items()])
    _begin_new_graph()
    return destinations.followed(path)


def _score_of_cloning(plan: Mapping[str, Any], folder: Path) -> float:
    """With the same demonstrations, network and settings, of which those that only GAIL has are noted in its log."""
    _run({**plan, "timesteps": 0, "settings": plan["settings"] | {"generator": "bc"}}, folder)
    _begin_new_graph()
    return float(metrics.play(plan, destinations.followed(folder)).mean())


def _begin_new_graph() -> None:
    from baselines_repro.core.runtime import session

    session.leave_defaults()
    session.tf.reset_default_graph()


@contextlib.contextmanager
def _one_at_a_time(folder: Path) -> Iterator[None]:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f".{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
