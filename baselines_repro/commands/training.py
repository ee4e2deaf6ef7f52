"""One whole `run`: claim a folder, train, save and record."""

import argparse
import contextlib
import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from baselines_repro import logger
from baselines_repro.commands import (
    checkpoints,
    disks,
    planning,
    progress,
    resuming,
    run_folder,
    run_setup,
    run_start,
    run_state,
    spellings,
)
from baselines_repro.commands.outcome import Outcome
from baselines_repro.commands.run_evaluation import RunEvaluation
from baselines_repro.commands.run_folder import Job
from baselines_repro.commands.signals import Requests
from baselines_repro.core import destinations, originals, registry, run_context
from baselines_repro.core.aborting import abort_on_exit
from baselines_repro.core.envs import video
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import alone, launched_rank
from baselines_repro.core.log_formats import StandardOutput
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.training.attaching import attached
from baselines_repro.core.training.loop import Hook
from baselines_repro.core.training.scores import BEST_POLICY

_Ending = tuple[Any, Path, int]  # the model, its file, and the signal that stopped it or 0


def train_and_save(args: argparse.Namespace, given: Mapping[str, Any], requests: Requests) -> tuple[Any, Path]:
    """Returns the model, or None if the run had finished, and its file. Fills in flags that were left out."""
    folders = run_folder.chosen_folder(args.log_path) or Path("runs"), Path(args.save_path or "").expanduser().parent
    with abort_on_exit(), run_folder.leaving_nothing_empty(*folders):
        model, path, stop_signal = _train(args, given, Ranks.join(), requests)
    if stop_signal:
        raise SystemExit(128 + stop_signal)
    return model, path


def _train(args: argparse.Namespace, given: Mapping[str, Any], ranks: Ranks, requests: Requests) -> _Ending:
    if args.resume:
        resuming.adopt_flags(args, ranks)
    if args.eval_video:  # Before anything imports MuJoCo.
        video.prepare_to_render()
    run_start.adopt(args, given, ranks)
    given = spellings.in_own_names(args.alg, given)
    notes = planning.complete(args, ranks)
    job = Job.claim(args, ranks)
    run = _run if ranks.size == 1 or run_setup.algorithm_of(args).shares else _run_apart
    with originals.applied(args.original_values):
        return run(args, given, ranks, job, notes, requests)


def _run_apart(
    args: argparse.Namespace, given: Mapping[str, Any], ranks: Ranks, job: Job, notes: list[str], requests: Requests
) -> _Ending:
    """Each rank is a run of its own."""
    notes.append(
        f"{args.alg} shares nothing between ranks, so each runs a seed of its own: {args.seed} to "
        f"{args.seed + ranks.size - 1}. Rank 0's files are in {job.folder}, and rank N's in its folder rankNNN."
    )
    if args.resume:  # Or the other ranks would begin before rank 0 had found that the run is another.
        resuming.refuse_another_run(job.folder, planning.describe(args, given, job.ranks, [])[1], given, ranks)
    job, args.seed = job.of_rank(ranks.rank), (args.seed + ranks.rank) % 2**32
    if given.get("checkpoint_path") and ranks.rank:
        given = {**given, "checkpoint_path": str(Path(given["checkpoint_path"], job.folder.name))}
    with alone():
        model, path, stop_signal = _run(args, given, Ranks(), job, notes, requests)
    with requests.to_stop():  # It may come while this rank waits for the others.
        return model, path, max(ranks.gather(stop_signal))


def _run(
    args: argparse.Namespace, given: Mapping[str, Any], ranks: Ranks, job: Job, notes: list[str], requests: Requests
) -> _Ending:
    outcome, is_first = Outcome(), ranks.rank == 0
    with contextlib.ExitStack() as stack:
        stack.enter_context(disks.explaining_when_full(job.folder))
        stack.enter_context(job.guarded(ranks))
        if is_first:
            stack.enter_context(disks.holding(job.folder))
            stack.enter_context(outcome.removing_if_refused(job))
        settings, record = planning.describe(args, given, job.ranks, notes)
        earlier = resuming.find(job.folder, record, given, ranks) if args.resume else resuming.Earlier()
        if earlier.policy:
            if is_first:
                print(f"The run in {job.folder} has finished. Its policy is {earlier.policy}", flush=True)
            return None, earlier.policy, 0
        if is_first:
            destinations.spare((earlier.state or {}).get("spared", ()))
            job.begin(record, earlier.own_policies)
        ranks.broadcast(None)  # No rank opens its logs before that has gone well.
        evaluation = stack.enter_context(RunEvaluation(args, job.folder)) if args.eval_interval else None
        checkpointer = checkpoints.Checkpoints(job, ranks, requests, record, earlier, evaluation or Hook())
        stack.callback(checkpointer.close)
        del earlier  # Or a replay would be held twice.

        env = stack.enter_context(contextlib.closing(_open_logs_and_env(args, ranks, job, notes, checkpointer.state)))
        if start := settings.get("load_path"):  # A checkpoint has all that came of that file, which may be gone.
            settings["load_path"] = (
                None if checkpointer.state else stack.enter_context(disks.as_on_rank_0(start, ranks))
            )
        is_watched = job.on_screen and progress.on_terminal()
        bar = [stack.enter_context(contextlib.closing(progress.ProgressBar()))] if is_watched else []
        with (
            attached(checkpointer, outcome, *bar),
            run_context.using(ranks_per_core=checkpointer.ranks_per_core, must_learn=True),
            _memory_explained(),
        ):
            model = learn(args, settings, env)
        result = {"finished": not checkpointer.stopped_by, **outcome.summary(ranks)}
        result |= evaluation.summary() if evaluation else {}
        path = _finish(model, job, record, result, evaluation) if is_first else job.save_path
        run_state.put_back_deleted_logs(job.folder, env, ranks)
    return model, path, checkpointer.stopped_by


def _open_logs_and_env(
    args: argparse.Namespace, ranks: Ranks, job: Job, notes: list[str], state: Mapping[str, Any] | None
) -> VecEnv:
    """With a checkpoint's `state`, the logs open only when it is restored: they already say how the run began."""
    if state:
        logger.Logger.CURRENT = logger.Logger(str(job.folder), [StandardOutput()] if job.on_screen else [])
    else:
        job.open_logs(ranks)
    for note in notes:
        logger.info(note)
    for index in range(args.num_env):  # A checkpoint has what is to be kept of these.
        if destinations.is_own(earlier := job.folder / f"{launched_rank()}.{index}.monitor.csv"):
            earlier.unlink()
    env = run_setup.build_env(args)
    if state:
        run_state.restore_monitors(env, state)
    return env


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


def learn(args: argparse.Namespace, settings: Mapping[str, Any], env: VecEnv) -> Any:
    run_setup.make_session(args, env.observation_space)
    network = run_setup.network_of(args.network)
    algorithm = registry.algorithm_module(args.alg)
    return algorithm.learn(
        network=network, env=env, seed=args.seed, total_timesteps=int(args.num_timesteps), **settings
    )


def _finish(
    model: Any, job: Job, record: Mapping[str, Any], result: Mapping[str, Any], evaluation: RunEvaluation | None
) -> Path:
    model.save(policy := io.BytesIO())
    path = checkpoints.save_policy(job, policy.getvalue(), result["total_timesteps"])
    job.keep_record(record)
    if evaluation and evaluation.best and not destinations.destination(job.folder / BEST_POLICY).exists():
        evaluation.load_state_dict(evaluation.state_dict())  # This puts its files back.
    run_folder.write_json(job.folder / "result.json", {**result, "policy": str(path.resolve())})
    if result["finished"]:
        destinations.destination(job.folder / run_state.FILE).unlink(missing_ok=True)
    if result["total_timesteps"]:
        score = result["mean_return"]
        logger.info(
            f"{'Finished' if result['finished'] else 'Stopped after'} {result['total_timesteps']} steps in "
            f"{result['training_seconds']:.0f} s ({result['steps_per_second']:.0f} a second)."
            + ("" if score is None else f" The last {result['episodes_in_mean']} episodes averaged {score:.2f}.")
            + ("" if result["finished"] else f" To go on, add --resume --log_path {job.folder}")
        )
    if scores := result.get("evaluation"):
        logger.info(
            f"The best evaluation was {scores['best_return']:.2f}, after {scores['best_timesteps']} steps. "
            f"That policy is {destinations.destination(job.folder / BEST_POLICY)}"
        )
    print(f"Saved the policy to {path}", flush=True)
    return path
