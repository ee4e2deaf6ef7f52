"""Whether a log folder holds this run, and how far that got."""

import argparse
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from baselines_repro.commands import run_folder, run_state
from baselines_repro.commands.run_arguments import read_config
from baselines_repro.core.checkpoints.archive import blaming
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks

# Left out, these come from chance or from the machine.
_DRAWN = ("seed", "num_env")


def adopt_drawn_flags(args: argparse.Namespace, ranks: Ranks) -> None:
    """So that the same command is the same run."""
    folder = run_folder.chosen_folder(args.log_path)
    if folder is None:
        raise UsageError("--resume goes on from a run's folder. Name that with --log_path.")
    config = ranks.broadcast(_config_in(folder) if ranks.rank == 0 else None) or {}
    for name in _DRAWN:
        if getattr(args, name) is None:
            setattr(args, name, config.get(name))


def _config_in(folder: Path) -> dict[str, Any] | None:
    """That of a run which got as far as writing results."""
    if not run_folder.first_result(folder):
        return None
    if not (folder / "config.json").is_file():
        raise UsageError(f"{folder} holds results, but no config.json to resume. Give --log_path another folder.")
    return read_config(folder)


class Earlier(NamedTuple):
    began: bool = False
    policy: Path | None = None  # if it finished
    state: Any = None  # this rank's, if it has a checkpoint
    crowding: float | None = None
    note: str | None = None


def find(folder: Path, record: Mapping[str, Any], ranks: Ranks) -> Earlier:
    """Every rank must call this. It changes no file, and refuses a run whose `record` was another."""
    found, states = _look(folder, record) if ranks.rank == 0 else (None, [])
    found, has_states = ranks.broadcast((found, bool(states)))
    return found._replace(state=run_state.hand_out(folder / run_state.FILE, states, ranks)) if has_states else found


def refuse_another_run(folder: Path, record: Mapping[str, Any], ranks: Ranks) -> None:
    """No rank gets past this if rank 0 refuses."""
    if ranks.rank == 0 and (config := _config_in(folder)):
        _refuse_changes(config, record, folder)
    ranks.broadcast(None)


def _look(folder: Path, record: Mapping[str, Any]) -> tuple[Earlier, list[Any]]:
    config, checkpoint, result = _config_in(folder), folder / run_state.FILE, folder / "result.json"
    if config is None:
        return Earlier(), []
    _refuse_changes(config, record, folder)
    with blaming(result):
        outcome: Any = json.loads(result.read_bytes()) if result.is_file() else {"finished": False}
        if outcome["finished"]:
            return Earlier(began=True, policy=Path(outcome["policy"])), []
    if not checkpoint.is_file():
        return Earlier(began=True, note=f"{folder} has no checkpoint yet, so the run starts from the beginning."), []
    with blaming(checkpoint):
        run = run_state.read(checkpoint)
        _refuse_changes(run["config"], record, folder)  # config.json may have been edited.
        versions = _changes(run["config"]["versions"], record["versions"])
        note = f"Since the checkpoint, {versions}. The result may differ from an unbroken run's." if versions else None
        return Earlier(began=True, crowding=run["crowding"], note=note), run["states"]


def _refuse_changes(before: Mapping[str, Any], now: Mapping[str, Any], folder: Path) -> None:
    def flattened(record: Mapping[str, Any]) -> dict[str, Any]:
        named = {f"--{name}": value for name, value in {**record, **record.get("settings", {})}.items()}
        named["the number of ranks"] = named.pop("--ranks", None)
        return {name: value for name, value in named.items() if name not in ("--settings", "--versions")}

    before, now = flattened(before), flattened(now)
    # A flag that a later release added is not in the record, and is taken to change nothing.
    if changes := _changes(before, {name: value for name, value in now.items() if name in before}):
        raise UsageError(
            f"{folder} holds another run: {changes}. To resume that one, use its ranks and --config {folder}. To train "
            "on from its policy with other settings, give that as --load_path, and --log_path another folder."
        )


def _changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    changed = [name for name in before if before[name] != now.get(name)]
    return "; ".join(f"{name} was {before[name]} and is {now.get(name)}" for name in changed)
