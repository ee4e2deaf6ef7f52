"""Which runs each of a user's labels stands for."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from baselines_repro.core.errors import UsageError
from baselines_repro.plotting.curves import group_runs
from baselines_repro.plotting.runs import Run, find_runs


def groups_by_label(
    labels: Sequence[str], folders: Sequence[Path], runs: Mapping[Path, Run], tell: Callable[[str], object]
) -> dict[str, list[Run]]:
    """There is a label for each folder or, failing that, for each line. `runs` are all that the folders hold."""
    if not all(label.strip() for label in labels):
        raise UsageError("One of --labels is empty. Give each some text.")
    if len(labels) == len(folders):
        return _by_folder(labels, folders, runs)
    lines = group_runs(runs.values())
    if len(labels) != len(lines):
        raise UsageError(
            f"--labels has {len(labels)}, but needs one for each folder ({len(folders)}) or for each line "
            f"({len(lines)}: {'; '.join(lines)}). Put the folders first, and quote a label that has spaces."
        )
    if len(set(labels)) < len(labels):
        raise UsageError(f"These lines are not seeds of each other: {'; '.join(lines)}. Give each a label of its own.")
    for label, line in zip(labels, lines, strict=True):
        tell(f"{label} stands for {line}")
    return dict(zip(labels, lines.values(), strict=True))


def _by_folder(labels: Sequence[str], folders: Sequence[Path], runs: Mapping[Path, Run]) -> dict[str, list[Run]]:
    """Runs of one label that differ in a setting stay apart, with the difference after the label."""
    by_place = {folder.resolve(): run for folder, run in runs.items()}
    given: dict[Path, str] = {}
    named = defaultdict(list)
    for label, top in zip(labels, folders, strict=True):
        for folder in find_runs([top]):
            place = folder.resolve()
            if place in given:
                if given[place] != label:
                    raise UsageError(
                        f"{folder} would be both {given[place]!r} and {label!r}. Give folders that do not overlap."
                    )
                continue
            given[place], run = label, by_place[place]
            # Without a config, only its folder names a run, and a label for that very folder replaces the name.
            run = replace(run, algorithm=label, place=None) if run.place and folder == top else run
            named[label].append(replace(run, algorithm=label, settings={"alg": run.algorithm} | run.settings))
    return group_runs(run for own in named.values() for run in own)
