"""One whole `run`: claim a folder, train, save and record."""

import argparse
import contextlib
import io
import os
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from baselines_repro import logger
from baselines_repro.commands import checkpoints, disks, progress, resuming, run_folder, run_setup, run_state
from baselines_repro.commands.console import import_tensorflow
from baselines_repro.commands.run_arguments import RECORDED_FLAGS, make_parser
from baselines_repro.commands.run_folder import Job
from baselines_repro.commands.signals import Requests
from baselines_repro.core import registry
from baselines_repro.core import settings as check
from baselines_repro.core.aborting import abort_on_exit
from baselines_repro.core.envs import catalogue, video
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import alone
from baselines_repro.core.mpi import Ranks, planning_for
from baselines_repro.core.seeding import check_seed
from baselines_repro.core.training.budget import refusing_short_runs
from baselines_repro.core.training.loop import attached
from baselines_repro.core.versions import installed_versions


def train_and_save(args: argparse.Namespace, given: Mapping[str, Any], requests: Requests) -> tuple[Any, Path]:
    """Returns the model, or None if the run had finished, and its file. Fills in flags that were left out."""
    folders = run_folder.chosen_folder(args.log_path) or Path("runs"), Path(args.save_path or "").expanduser().parent
    with abort_on_exit(), run_folder.leaving_nothing_empty(*folders):
        model, path, stop_signal = _train(args, given, Ranks.join(), requests)
    if stop_signal:
        raise SystemExit(128 + stop_signal)
    return model, path


def _train(
    args: argparse.Namespace, given: Mapping[str, Any], ranks: Ranks, requests: Requests
) -> tuple[Any, Path, int]:
    if args.resume:
        resuming.adopt_drawn_flags(args, ranks)
    notes = _complete(args, ranks)
    job = Job.claim(args, ranks)
    if ranks.size > 1 and not run_setup.algorithm_of(args).shares:
        notes.append(
            f"{args.alg} shares nothing between ranks, so each runs a seed of its own: {args.seed} to "
            f"{args.seed + ranks.size - 1}. Rank 0's files are in {job.folder}, and rank N's in its folder rankNNN."
        )
        if args.resume:  # Or the other ranks would begin before rank 0 had found that the run is another.
            resuming.refuse_another_run(job.folder, _describe(args, given, job, [])[1], ranks)
        job, args.seed = job.of_rank(ranks.rank), (args.seed + ranks.rank) % 2**32
        if given.get("checkpoint_path") and ranks.rank:
            given = {**given, "checkpoint_path": str(Path(given["checkpoint_path"], job.folder.name))}
        with alone():
            model, path, stop_signal = _run(args, given, Ranks(), job, notes, requests)
        with requests.to_stop():  # It may come while this rank waits for the others.
            return model, path, max(ranks.gather(stop_signal))
    return _run(args, given, ranks, job, notes, requests)


def _describe(args: argparse.Namespace, given: Mapping[str, Any], job: Job, notes: list[str]) -> tuple[dict, dict]:
    """The algorithm's settings, and the run's config.json."""
    settings = run_setup.settings_for(args, given, [name[2:] for name in make_parser().flag_names()], notes.append)
    starts = settings.get("learning_starts")
    if isinstance(starts, int | float) and 0 < args.num_timesteps <= starts:
        notes.append(
            f"The run ends after {args.num_timesteps} steps and learning starts after {starts:.0f}, so the policy "
            "stays untrained. Raise --num_timesteps, or lower --learning_starts."
        )
    flags = {name: getattr(args, name) for name in RECORDED_FLAGS}
    record = {**flags, "ranks": job.ranks, "settings": settings, "versions": installed_versions()}
    return settings, run_folder.as_json(record)


def _run(
    args: argparse.Namespace, given: Mapping[str, Any], ranks: Ranks, job: Job, notes: list[str], requests: Requests
) -> tuple[Any, Path, int]:
    """Returns the model, its file, and the signal that stopped it or 0."""
    outcome, is_first = run_folder.Outcome(), ranks.rank == 0
    with contextlib.ExitStack() as stack:
        stack.enter_context(disks.explaining_when_full(job.folder))
        stack.enter_context(outcome.removing_if_refused(job.folder if job.is_new and is_first else None))
        settings, record = _describe(args, given, job, notes)
        earlier = resuming.find(job.folder, record, ranks) if args.resume else resuming.Earlier()
        if earlier.policy:
            if is_first:
                print(f"The run in {job.folder} has finished. Its policy is {earlier.policy}", flush=True)
            return None, earlier.policy, 0
        if is_first:
            job.begin(record, is_again=earlier.began)
        ranks.broadcast(None)  # No rank opens its logs before that has gone well.
        _configure_logger(job, args.tensorboard, ranks)
        for note in filter(None, (*notes, earlier.note)):
            logger.info(note)

        about: dict[str, Any] = {"config": record, "crowding": earlier.crowding or ranks.crowding}
        keeper = checkpoints.Checkpoints(job, ranks, requests, about, earlier.state)
        bar = [progress.ProgressBar()] if job.on_screen and progress.on_terminal() else []
        del earlier  # Or a replay would be held twice.
        if settings.get("load_path"):
            settings["load_path"] = stack.enter_context(disks.as_on_rank_0(settings["load_path"], ranks))
        env = run_setup.build_env(args)
        for part in (keeper, env, *bar):
            stack.callback(part.close)
        with (
            attached(keeper, outcome, *bar),
            planning_for(about["crowding"]),
            refusing_short_runs(),
            _memory_explained(),
        ):
            model = learn(args, settings, env)
        result = {"finished": not keeper.stopped_by, **outcome.summary(ranks)}
        if is_first:
            _finish(model, job, result)
    return model, job.save_path, keeper.stopped_by


@contextlib.contextmanager
def _memory_explained() -> Iterator[None]:
    import tensorflow as tf

    try:
        yield
    except (MemoryError, tf.errors.ResourceExhaustedError) as error:
        raise UsageError(
            f"There is not enough memory for these settings ({str(error).strip()[:150]}). "
            "Make the network, the batch or the replay smaller."
        ) from error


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
    args.num_timesteps = check.count("--num_timesteps", args.num_timesteps, least=0, most=1e15)
    check.number("--reward_scale", args.reward_scale, -1e15, 1e15)
    check.count("--keep", args.keep, least=0)
    if args.checkpoint_seconds is not None:
        check.number("--checkpoint_seconds", args.checkpoint_seconds, 0)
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


def _configure_logger(job: Job, tensorboard: bool, ranks: Ranks) -> None:
    formats = [*os.getenv("OPENAI_LOG_FORMAT", "stdout,log,csv").split(","), *(["tensorboard"] if tensorboard else [])]
    formats = [name for name in dict.fromkeys(formats) if job.on_screen or name != "stdout"]
    logger.configure(job.folder, formats if ranks.rank == 0 else None)


def _finish(model: Any, job: Job, result: Mapping[str, Any]) -> None:
    model.save(policy := io.BytesIO())
    checkpoints.save_policy(job, policy.getvalue(), result["total_timesteps"])
    run_folder.write_json(job.folder / "result.json", {**result, "policy": str(job.save_path.resolve())})
    if result["finished"]:
        (job.folder / run_state.FILE).unlink(missing_ok=True)
    if result["total_timesteps"]:
        score = result["mean_return"]
        logger.info(
            f"{'Finished' if result['finished'] else 'Stopped after'} {result['total_timesteps']} steps in "
            f"{result['training_seconds']:.0f} s ({result['steps_per_second']:.0f} a second)."
            + ("" if score is None else f" The last {result['episodes_in_mean']} episodes averaged {score:.2f}.")
            + ("" if result["finished"] else f" To go on, add --resume --log_path {job.folder}")
        )
    print(f"Saved the policy to {job.save_path}", flush=True)
