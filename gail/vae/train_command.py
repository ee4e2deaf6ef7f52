"""Internal: `python -m gail.vae train`. The saved file is also the checkpoint that the run resumes from."""

import argparse
import contextlib
import dataclasses
import io
import json
import secrets
import sys
import time
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tqdm import tqdm
from tqdm.contrib import DummyTqdmFile

from baselines_repro import logger
from baselines_repro.commands import checkpoints, disks, progress, run_folder
from baselines_repro.commands.signals import Requests
from baselines_repro.core import settings as check
from baselines_repro.core.aborting import abort_on_exit
from baselines_repro.core.checkpoints.archive import blaming, check_writable, write_archive
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.seeding import check_seed
from baselines_repro.core.versions import installed_versions
from gail.vae import model
from gail.vae.clips import StateDataset, load_demonstrations, load_state_dataset
from gail.vae.config import CONTROL_TIMESTEP, ITERATIONS, SETTINGS, Config, read_wavenet_params
from gail.vae.training import Trainer


@abort_on_exit()
def train(args: argparse.Namespace, requests: Requests) -> int:
    """Returns the signal that stopped it, or 0."""
    ranks, notes, path = Ranks.join(), list[str](), args.save_path
    check.count("--log_interval", args.log_interval)
    check.number("--checkpoint_seconds", args.checkpoint_seconds or 0, 0)
    earlier = ranks.broadcast(_earlier(path, args.resume) if ranks.rank == 0 else None)
    before = earlier["training"]["record"] if earlier else {}
    last = earlier["training"]["last"] if earlier and args.iterations is None else args.iterations
    last = check.count("--iterations", ITERATIONS if last is None else last, 0, 1e15)
    config, dataset = _config_and_data(args, before, notes)
    seed = ranks.broadcast(before.get("seed", secrets.randbelow(2**31)) if args.seed is None else check_seed(args.seed))
    record = {**dataclasses.asdict(config), "control_timestep": dataset.control_timestep, "seed": seed}
    record = run_folder.as_json(record | {"ranks": ranks.size, "data_checksum": zlib.crc32(dataset.states.data)})
    if earlier:
        _refuse_changes(before, record, path)
        if (done := earlier["training"]["iterations"]) >= last:
            if ranks.rank == 0:
                print(f"{path} has had {done} iterations already. To go on, raise --iterations.")
            return 0

    trainer = Trainer(dataset, config, seed, ranks)
    with contextlib.ExitStack() as stack:
        stack.enter_context(requests.to_stop())
        job = _open_logs(args, ranks, record, stack, resumes=bool(earlier))
        if earlier:
            with blaming(path):
                trainer.model.weights.set(earlier["variables"], trainer.model.weights.variables, path)
                trainer.load_state_dict(earlier["training"])
                if ranks.rank == 0:
                    logger.get_current().load_state_dict(earlier["training"]["logger"])
            notes.append(f"Resuming after {trainer.iterations} iterations, from {path}.")
        for note in (*dataset.notes(), dataset.describe(), *notes):
            logger.info(note)
        return _run(trainer, last, args, job, record, requests)


def _earlier(path: Path, resume: bool) -> dict[str, Any] | None:
    if not (path.is_file() and path.stat().st_size):
        return None
    if not resume:
        raise UsageError(f"{path} is there already. Give --save_path another name, or add --resume to go on from it.")
    if "training" not in (contents := model.read(path)):
        raise UsageError(f"{path} was saved without the state of its training. Give --save_path another name.")
    return contents


def _config_and_data(args: argparse.Namespace, before: Mapping, notes: list[str]) -> tuple[Config, StateDataset]:
    """A resumed run keeps the settings that are left out."""
    settings = {name: before[name] for name in (*SETTINGS, "wavenet") if name in before}
    if args.wavenet_params is not None:
        settings |= {"state_decoder": "wavenet", "wavenet": read_wavenet_params(args.wavenet_params, notes.append)}
    config = Config(**settings | {name: getattr(args, name) for name in SETTINGS if getattr(args, name) is not None})
    if args.wavenet_params is not None and config.state_decoder != "wavenet":
        notes.append(f"With the state decoder {config.state_decoder}, --wavenet_params has no effect.")
    if args.mocap is None:
        if args.control_timestep is not None:
            raise UsageError("--control_timestep is for --mocap, since demonstrations keep their steps. Leave it out.")
        return config, load_demonstrations(args.expert_path, window=config.window, quiet=True)
    usual = before.get("control_timestep") or CONTROL_TIMESTEP
    timestep = usual if args.control_timestep is None else args.control_timestep
    return config, load_state_dataset(args.mocap, None, timestep, window=config.window, quiet=True)


def _refuse_changes(before: Mapping[str, Any], now: Mapping[str, Any], path: Path) -> None:
    changes = [
        "its clips were others" if name == "data_checksum" else f"{name} was {before.get(name)} and is {value}"
        for name, value in now.items()
        if before.get(name) != value
    ]
    if changes:
        raise UsageError(
            f"{path} is of another run: {'; '.join(changes)}. Undo that, or give --save_path another name."
        )


def _open_logs(
    args: argparse.Namespace, ranks: Ranks, record: dict[str, Any], stack: contextlib.ExitStack, resumes: bool
) -> run_folder.Job:
    """In a folder that is chosen, and guarded, as `run`'s is."""
    flags = argparse.Namespace(**vars(args), alg="vae", env=record["state_decoder"], keep=0)
    if ranks.rank == 0:
        check_writable(args.save_path, "--save_path")
    job = run_folder.Job.claim(flags, ranks)
    stack.enter_context(job.guarded(ranks))
    if ranks.rank == 0:
        stack.enter_context(disks.holding(job.folder))
        stack.enter_context(disks.explaining_when_full(job.folder))
        with blaming(config := job.folder / "config.json"):
            theirs = json.loads(config.read_bytes()) if config.is_file() else {}
        # Without a checkpoint, a seed that was left out has been drawn again.
        compared = [name for name in record if name != "seed" or args.save_path.exists()]
        if run_folder.first_result(job.folder) and any(theirs.get(name) != record[name] for name in compared):
            raise UsageError(f"{job.folder} holds another run's logs. Give --log_path another folder.")
        job.begin({**record, "versions": installed_versions()}, [args.save_path] if resumes else [])
    ranks.broadcast(None)
    job.open_logs(ranks)
    return job


def _run(
    trainer: Trainer,
    last: int,
    args: argparse.Namespace,
    job: run_folder.Job,
    record: dict[str, Any],
    requests: Requests,
) -> int:
    is_first, first, stop = trainer.ranks.rank == 0, trainer.iterations, 0
    timer, began = checkpoints.CheckpointTimer(args.checkpoint_seconds, requests), time.monotonic()

    def save() -> Path:
        state = trainer.state_dict() | {"last": last, "record": record, "logger": logger.get_current().state_dict()}
        write_archive(file := io.BytesIO(), trainer.model.describe() | {"training": state})
        return checkpoints.save(job, file.getvalue(), args.save_path.name)

    is_watched = is_first and progress.on_terminal()
    with (
        tqdm(total=last, initial=first, file=sys.stdout, dynamic_ncols=True, disable=not is_watched) as bar,
        contextlib.redirect_stdout(DummyTqdmFile(sys.stdout)) if is_watched else contextlib.nullcontext(),
    ):
        while trainer.iterations < last and not stop:
            trainer.step(last, args.log_interval)
            bar.update()
            stop = max(trainer.ranks.gather(requests.stop))
            if is_first and timer.is_due:
                with timer.writing():
                    save()
                print(f"Checkpointed after {trainer.iterations} iterations.", flush=True)
    stop = stop if trainer.iterations < last else 0
    if is_first:
        summary = f"{trainer.iterations} iterations" + (
            f", the last {trainer.iterations - first} in" if first else " in"
        )
        logger.info(f"{'Stopped after' if stop else 'Finished'} {summary} {time.monotonic() - began:.0f} s.")
        path = save()
        way_on = ". To go on, add --resume" + ("" if path == args.save_path else f" --save_path {path}")
        print(f"Saved the VAE to {path}{way_on if stop else ''}", flush=True)
    return stop
