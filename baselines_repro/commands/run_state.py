"""A run's checkpoint: a saved policy that also holds, under "run", all that each rank needs to go on.

Rank 0 writes and reads the one file for all ranks, so they cannot disagree, and a job may come back on other hosts.
The logs are in it too. That puts them back as they were, whatever a killed run had or had not written.
"""

import functools
import io
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Env

from baselines_repro import logger
from baselines_repro.core import destinations
from baselines_repro.core.checkpoints.archive import Later, blaming, map_archive, read_archive, replacing, write_archive
from baselines_repro.core.envs.adapter import layers
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.wrappers.monitor import Monitor
from baselines_repro.core.errors import UsageError
from baselines_repro.core.log_formats import contents_of, deleted_files, refill
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.training.loop import Hook, Loop

FILE = "checkpoint.zip"


def write(
    path: Path, loop: Loop, evaluation: Hook, ranks: Ranks, policy: Mapping[str, Any], about: Mapping[str, Any]
) -> None:
    """Every rank must call this. The last two arguments are rank 0's."""
    monitors = loop.env_runner.env.map_envs(_monitor_files)
    own: dict[str, object] = {"loop": loop.state_dict(), "logger": logger.get_current().state_dict()}
    own |= {"monitors": monitors, "evaluation": evaluation.state_dict(), "spared": destinations.spared()}
    if ranks.rank:
        write_archive(packed := io.BytesIO(), own)
        ranks.send(np.frombuffer(packed.getbuffer(), np.uint8), 0)
    else:
        others = [Later(functools.partial(ranks.receive, rank)) for rank in range(1, ranks.size)]
        write_archive(path, {**policy, "run": {**about, "states": [own, *others]}})


def read(path: Path) -> dict[str, Any]:
    """On rank 0: `about`, and the "states" for `hand_out`."""
    try:
        contents = map_archive(path)
    except UsageError as error:
        raise UsageError(f"{error} Or start a new run from this one's latest policy, with --load_path.") from error
    if "run" not in contents:
        raise UsageError(f"{path} is not a run's checkpoint. Move it away, and start from it with --load_path.")
    return contents["run"]


def hand_out(path: Path, states: list[Any], ranks: Ranks) -> dict[str, Any]:
    """This rank's state, out of the `states` that rank 0 has."""
    if ranks.rank:
        return read_archive(path, ranks.receive(0).tobytes())
    for rank in range(1, ranks.size):
        ranks.send(np.asarray(states[rank]), rank)
    return states[0]


def restore_monitors(env: VecEnv, state: Mapping[str, Any]) -> None:
    for index, saved in enumerate(state["monitors"]):
        env.map_envs(functools.partial(_refill_monitors, saved=saved), index)


def restore(path: Path, loop: Loop, evaluation: Hook, state: Mapping[str, Any]) -> bool:
    """Whether the episodes go on from where they were."""
    logger.get_current().load_state_dict(state["logger"])
    with blaming(path):
        if state.get("evaluation"):
            evaluation.load_state_dict(state["evaluation"])
        return loop.load_state_dict(state["loop"])


def put_back_deleted_logs(folder: Path, env: VecEnv, ranks: Ranks) -> None:
    """Every rank must call this. A deleted file can be read for as long as it is open."""
    outputs = logger.get_current().output_formats  # The screen may be a deleted file too, but it is not ours.
    logs = deleted_files(getattr(output, "file", None) for output in outputs if getattr(output, "own_file", False))
    for lost in ranks.gather([logs, *env.map_envs(_deleted_monitor_files)]):
        for name, contents in (log for own in lost for log in own.items() if ranks.rank == 0):
            with replacing(folder / name) as file:
                file.write(contents)


def _deleted_monitor_files(env: Env) -> dict[str, bytes]:
    return deleted_files(own.results_writer.f for own in _writing_monitors(env))


def _writing_monitors(env: Env) -> list[Any]:
    return [layer for layer in layers(env) if isinstance(layer, Monitor) and layer.results_writer]


def _monitor_files(env: Env) -> list[tuple[np.ndarray, float]]:
    return [(contents_of(own.results_writer.f), time.time() - own.tstart) for own in _writing_monitors(env)]


def _refill_monitors(env: Env, saved: list[tuple[np.ndarray, float]]) -> None:
    for monitor, (contents, seconds) in zip(_writing_monitors(env), saved, strict=True):
        refill(monitor.results_writer.f, contents)
        monitor.tstart = time.time() - seconds
