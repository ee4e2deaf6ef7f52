"""One whole `run`: claim a folder, train, save and record."""

import argparse
import contextlib
import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from baselines_repro import logger
from baselines_repro.commands import run_folder, run_hooks, run_setup
from baselines_repro.commands.console import import_tensorflow
from baselines_repro.commands.run_arguments import RECORDED_FLAGS, make_parser
from baselines_repro.core import registry
from baselines_repro.core import settings as check
from baselines_repro.core.checkpoints.archive import check_writable
from baselines_repro.core.envs import catalogue, video
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks, abort_on_exit, alone
from baselines_repro.core.seeding import check_seed
from baselines_repro.core.training.loop import attached
from baselines_repro.core.versions import installed_versions

_UPDATE_SIZES = {"nsteps", "nb_epoch_cycles", "nb_rollout_steps"}


def train_and_save(args: argparse.Namespace, given: Mapping[str, Any]) -> tuple[Any, Path]:
    """Returns the model and its file. Fills in the flags that were left to their defaults."""
    ranks = Ranks.join()
    notes = _complete(args, ranks)
    folder, is_new = ranks.broadcast(
        run_folder.claim_folder(args.log_path, args.alg, args.env) if ranks.rank == 0 else None
    )
    save_path = Path(args.save_path).expanduser() if args.save_path else folder / "policy.zip"
    job = _Job(
        folder, is_new, save_path, on_screen=ranks.rank == 0, has_bar=ranks.rank == 0 and run_hooks.on_terminal()
    )
    if ranks.size > 1 and not run_setup.algorithm_of(args).shares:
        notes.append(
            f"{args.alg} shares nothing between ranks, so each runs a seed of its own: {args.seed} to "
            f"{args.seed + ranks.size - 1}. Rank 0's files are in {folder}, and rank N's in its folder rankNNN."
        )
        job, args.seed = _own_job(job, ranks.rank, bool(args.save_path)), (args.seed + ranks.rank) % 2**32
        if given.get("checkpoint_path") and ranks.rank:
            given = {**given, "checkpoint_path": str(Path(given["checkpoint_path"], job.folder.name))}
        with abort_on_exit(), alone():
            model, stop_signal = _train(args, given, Ranks(), job, notes)
        stop_signal = max(ranks.gather(stop_signal))
    else:
        with abort_on_exit():
            model, stop_signal = _train(args, given, ranks, job, notes)
    if stop_signal:
        raise SystemExit(128 + stop_signal)
    return model, job.save_path


class _Job(NamedTuple):
    """Where a run's outputs go."""

    folder: Path
    is_new: bool
    save_path: Path
    on_screen: bool
    has_bar: bool


def _own_job(job: _Job, rank: int, path_was_given: bool) -> _Job:
    if rank == 0:
        return job
    name, given = f"rank{rank:03d}", job.save_path
    folder, is_new = run_folder.claim(job.folder / name)
    save_path = given.with_stem(f"{given.stem}-{name}") if path_was_given else folder / given.name
    return job._replace(folder=folder, is_new=is_new, save_path=save_path)


def _train(
    args: argparse.Namespace, given: Mapping[str, Any], ranks: Ranks, job: _Job, notes: list[str]
) -> tuple[Any, int]:
    """Returns the model, and the signal that stopped it or 0."""
    folder, save_path = job.folder, job.save_path
    outcome, stopper = run_folder.Outcome(), run_hooks.StopOnSignal()
    bar = [run_hooks.ProgressBar()] if job.has_bar else []

    with outcome.removing_if_refused(folder if job.is_new and ranks.rank == 0 else None):
        if ranks.rank == 0:
            check_writable(save_path, "--save_path")
        _configure_logger(job, args.tensorboard, ranks)
        for note in notes:
            logger.info(note)
        settings = run_setup.settings_for(args, given, [name[2:] for name in make_parser().flag_names()])
        if ranks.rank == 0:
            flags = {name: getattr(args, name) for name in RECORDED_FLAGS}
            record = {**flags, "ranks": ranks.size, "settings": settings, "versions": installed_versions()}
            run_folder.write_json(folder / "config.json", record)
        with contextlib.ExitStack() as stack, attached(outcome, stopper, *bar):
            env = run_setup.build_env(args)
            for part in (env, stopper, *bar):
                stack.callback(part.close)
            model = learn(args, settings, env)
        result = outcome.summary(ranks)
        if args.num_timesteps and not result["total_timesteps"] and (sizes := settings.keys() & _UPDATE_SIZES):
            raise UsageError(
                f"--num_timesteps {args.num_timesteps} is less than one update, which takes "
                f"{' x '.join(f'--{name}' for name in sorted(sizes))} steps of each environment. "
                "Give more, or 0 to save the policy untrained."
            )

    if ranks.rank == 0:
        model.save(save_path)
        run_folder.write_json(folder / "result.json", {**result, "policy": str(save_path.resolve())})
        _report(result, save_path)
    return model, stopper.received


def learn(args: argparse.Namespace, settings: Mapping[str, Any], env: Any) -> Any:
    run_setup.make_session(args, env.observation_space)
    network = run_setup.network_of(args.network)
    algorithm = registry.algorithm_module(args.alg)
    return algorithm.learn(
        network=network, env=env, seed=args.seed, total_timesteps=int(args.num_timesteps), **settings
    )


def _complete(args: argparse.Namespace, ranks: Ranks) -> list[str]:
    """Check the flags and fill in the defaults that depend on the task. Returns what the user should be told."""
    notes: list[str] = []
    args.alg = registry.algorithm_name(args.alg)
    args.num_timesteps = check.count("--num_timesteps", args.num_timesteps, least=0)
    check.number("--reward_scale", args.reward_scale)
    check.count("--save_video_length", args.save_video_length)
    if args.play_episodes is not None:
        check.count("--play_episodes", args.play_episodes)
        args.play = True
    if check.count("--save_video_interval", args.save_video_interval, least=0):
        video.prepare_to_render()
    args.env = catalogue.current_id(args.env, notes.append)
    args.env_type = run_setup.env_type_of(args)
    if args.save_video_interval:
        video.check_can_render(args.env_type)
    args.num_env = run_setup.num_env_of(args)
    args.normalize = run_setup.normalizes(args)
    args.seed = ranks.broadcast(secrets.randbelow(2**31) if args.seed is None else check_seed(args.seed))
    if args.recorded_ranks not in (None, ranks.size) and run_setup.algorithm_of(args).shares:
        notes.append(
            f"That config ran on {args.recorded_ranks} ranks and this is {ranks.size}, so results will differ."
        )
    # oneDNN's convolutions are half as fast again, but its calls cost more than a small dense layer does.
    is_dense = (args.network or run_setup.default_network(args.env_type)) in ("mlp", "lstm")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0" if is_dense else "1")
    import_tensorflow()
    args.network = run_setup.network_name(args)
    return notes


def _configure_logger(job: _Job, tensorboard: bool, ranks: Ranks) -> None:
    formats = [*os.getenv("OPENAI_LOG_FORMAT", "stdout,log,csv").split(","), *(["tensorboard"] if tensorboard else [])]
    formats = [name for name in dict.fromkeys(formats) if job.on_screen or name != "stdout"]
    logger.configure(job.folder, formats if ranks.rank == 0 else None)


def _report(result: Mapping[str, Any], save_path: Path) -> None:
    if result["total_timesteps"]:
        score = result["mean_return"]
        logger.info(
            f"{'Finished' if result['finished'] else 'Stopped after'} {result['total_timesteps']} steps in "
            f"{result['training_seconds']:.0f} s ({result['steps_per_second']:.0f} a second)."
            + ("" if score is None else f" The last {result['episodes_in_mean']} episodes averaged {score:.2f}.")
        )
    print(f"Saved the policy to {save_path}", flush=True)
