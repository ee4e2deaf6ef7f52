"""The arms of a comparison: from a grid of settings to train, or from folders of runs."""

import itertools
import math
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from baselines_repro.commands import run_arguments
from baselines_repro.core import flags, registry
from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.plotting.curves import labels_of
from baselines_repro.plotting.runs import Run, find_runs, read_run
from baselines_repro.reproduction.comparison import Arm
from baselines_repro.reproduction.jobs import Job
from baselines_repro.reproduction.metrics import last_tenth
from baselines_repro.reproduction.suite import TYPED, Experiment

_MOST_JOBS = 10_000
# The flags of run that a job chooses itself, and what the user can do in their place.
_TAKEN = {
    "env": "List the tasks after --env.",
    "seed": "Give --seeds.",
    **dict.fromkeys(("log_path", "save_path"), "Give --out."),
    **dict.fromkeys(("resume", "checkpoint_seconds"), "Leave it out, since jobs always resume."),
    **dict.fromkeys(("play", "play_episodes"), "Evaluate a job's folder afterwards."),
}


class Grid:
    """Every combination of the `varied` values on every task. Each of `varied` is a name, and then its values."""

    def __init__(
        self, tasks: Sequence[str] | None, varied: Sequence[Sequence[str]], typed: list[str], metric: str, seeds: int
    ) -> None:
        if not tasks:
            raise UsageError("Name the tasks to train on, as in --env CartPole-v1.")
        axes = [_axis(*words) for words in varied]
        names = [axis[0].partition("=")[0] for axis in axes]
        names += dict.fromkeys(word[2:].partition("=")[0] for word in typed if word.startswith("--"))
        for name in names:
            if name in _TAKEN:
                raise UsageError(f"A comparison sets --{name} for each job. {_TAKEN[name]}")
            if names.count(name) > 1 and name != "wrapper":
                raise UsageError(f"{name} is given twice. List all its values after one --vary {name}.")
        if (count := seeds * len(set(tasks)) * math.prod(map(len, axes))) > _MOST_JOBS:
            raise UsageError(f"That would be {count:,} jobs, and the limit is {_MOST_JOBS:,}. Vary fewer settings.")
        arms = {", ".join(choices): choices for choices in itertools.product(*axes)}
        self.labels = list(arms)
        self.experiments = {
            (task, label): _experiment(task, label, [*typed, *(f"--{choice}" for choice in choices)], metric)
            for task in tasks
            for label, choices in arms.items()
        }

    def arms(self, jobs: Sequence[Job]) -> list[Arm]:
        arms = []
        for (task, label), experiment in self.experiments.items():
            own = [job for job in jobs if job.row is experiment]
            scored = [(job.folder, result["score"]) for job in own if (result := job.result)]
            runs = [read_run(folder, find_runs([folder])[folder]) for folder, _ in scored]
            arms.append(Arm(task, label, [score for _, score in scored], runs, len(own) - len(scored)))
        return arms


def _axis(name: str, *values: str) -> list[str]:
    """Each value as name=value."""
    if not name.isidentifier() or len(values) < 2:
        raise UsageError(
            f"--vary takes a name and two values or more, with spaces between, as in --vary lr 3e-4 1e-3. It got: "
            f"{' '.join([name, *values])}"
        )
    for first, second in itertools.combinations(values, 2):
        if flags.parse_literal(first) == flags.parse_literal(second):
            raise UsageError(f"--vary {name} has {first} and {second}, which are the same. Leave one out.")
    return [f"{name}={value}" for value in values]


def _experiment(task: str, label: str, typed: list[str], metric: str) -> Experiment:
    args, _ = run_arguments.parse([*typed, f"--env={task}"])
    timesteps = check.count("--num_timesteps", args.num_timesteps, least=0)
    algorithm = registry.algorithm_name(args.alg)
    name = f"{task} {label}"
    return Experiment(name=name, env=task, alg=algorithm, timesteps=timesteps, metric=metric, settings={TYPED: typed})


def in_folders(folders: Sequence[Path], warn: Callable[[str], object]) -> list[Arm]:
    """Runs are one arm if `plot` would draw them as one line, and they were not given in separate folders of runs."""
    groups: dict[tuple[str, str], list[tuple[Path | None, Run]]] = defaultdict(list)
    seen: set[Path] = set()
    for top in folders:
        for folder, logs in find_runs([top]).items():
            if folder.resolve() not in seen:
                seen.add(folder.resolve())
                run = read_run(folder, logs)
                for warning in run.warnings:
                    warn(f"{folder}: {warning}")
                if run.steps.size:
                    groups[run.task, run.algorithm].append((None if folder == top else top.absolute(), run))
    lines: dict[tuple[str, str], dict[Path | None, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for (task, _), group in groups.items():
        for (origin, run), label in zip(group, labels_of([run for _, run in group]), strict=True):
            lines[task, label][origin].append(run)
    shared = os.path.commonpath([folder.absolute().parent for folder in folders])
    by_task: dict[str, dict[str, list[Run]]] = defaultdict(dict)
    for (task, label), parts in lines.items():
        for origin, runs in parts.items():
            by_task[task][f"{label} in {os.path.relpath(origin, shared)}" if origin and len(parts) > 1 else label] = (
                runs
            )
    return [arm for task, own in by_task.items() for arm in _scored(task, own, warn)]


def _scored(task: str, arms: dict[str, list[Run]], warn: Callable[[str], object]) -> list[Arm]:
    """All at the length of the shortest run, since a longer one would otherwise look like a better one."""
    lengths = [float(run.steps[-1]) for runs in arms.values() for run in runs]
    if (budget := min(lengths)) < 0.9 * max(lengths):
        warn(
            f"The runs on {task} end between steps {budget:,.0f} and {max(lengths):,.0f}. All are scored at the first."
        )

    def score(run: Run) -> float:
        within = run.steps <= max(budget, run.steps[0])
        return float(last_tenth(run.steps[within], run.returns[within], budget).mean())

    return [Arm(task, label, list(map(score, runs)), runs) for label, runs in arms.items()]
