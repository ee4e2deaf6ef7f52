"""Whether a log folder holds this run, and how far that got."""

import argparse
import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from baselines_repro.commands import episodes, run_folder, run_state
from baselines_repro.commands.run_arguments import in_todays_format, read_config
from baselines_repro.core import registry
from baselines_repro.core.checkpoints.archive import blaming
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks

# Left out, these come from chance, from the machine, or from the release that began the run.
_ADOPTED_FLAGS = ("seed", "num_env", "original_values")
_ADOPTED_SETTINGS = ("count_every_step", "max_u")


class Earlier(NamedTuple):
    policy: Path | None = None  # if it finished
    state: dict[str, Any] | None = None  # this rank's, if it has a checkpoint
    ranks_per_core: float | None = None
    own_policies: tuple[Path, ...] = ()  # where it may have saved one so far
    notes: tuple[str, ...] = ()


def adopt_flags(args: argparse.Namespace, ranks: Ranks) -> None:
    """Fill in the folder, and the flags that make the same command the same run."""
    if not run_folder.chosen_folder(args.log_path) and args.config and Path(args.config).expanduser().is_dir():
        args.log_path = args.config
    folder = run_folder.chosen_folder(args.log_path)
    if folder is None:
        raise UsageError("--resume goes on from a run's folder. Name that with --log_path.")
    # Where each rank is a run of its own, rank 0 need not be the first to write results.
    config = ranks.broadcast(_config_in(folder, *folder.glob("rank[0-9][0-9][0-9]")) if ranks.rank == 0 else None) or {}
    for name in _ADOPTED_FLAGS:
        if getattr(args, name) is None:
            setattr(args, name, config.get(name))
    if config.get("env") == args.env.replace("Deterministic", "NoFrameskip"):  # Version 1 recorded it so.
        args.env = config["env"]
    if config.get("alg") == registry.algorithm_name(args.alg):
        recorded = config.get("settings", {})
        args.adopted_settings = {name: recorded[name] for name in _ADOPTED_SETTINGS if name in recorded}


def _config_in(folder: Path, *others: Path) -> dict[str, Any] | None:
    """That of a run which got as far as writing results, there or in the other folders."""
    if (folder / "config.json").is_file():
        return read_config(folder) if any(map(run_folder.first_result, (folder, *others))) else None
    if run_folder.first_result(folder):
        raise UsageError(f"{folder} holds results, but no config.json to resume. Give --log_path another folder.")
    return None


def find(folder: Path, record: Mapping[str, Any], given: Collection[str], ranks: Ranks) -> Earlier:
    """Every rank must call this. It changes no file, and refuses a run whose `record` was another.

    `given` are the names of the settings that the user chose.
    """
    found, states = _look(folder, record, given) if ranks.rank == 0 else (None, [])
    found, has_states = ranks.broadcast((found, bool(states)))
    return found._replace(state=run_state.hand_out(folder / run_state.FILE, states, ranks)) if has_states else found


def refuse_another_run(folder: Path, record: Mapping[str, Any], given: Collection[str], ranks: Ranks) -> None:
    """No rank gets past this if rank 0 refuses."""
    if ranks.rank == 0 and (config := _config_in(folder)):
        _refuse_changes(config, record, given, folder)
    ranks.broadcast(None)


def _look(folder: Path, record: Mapping[str, Any], given: Collection[str]) -> tuple[Earlier, list[Any]]:
    config, checkpoint, inside = _config_in(folder), folder / run_state.FILE, folder / "policy.zip"
    if config is None:
        return Earlier(), []
    _refuse_changes(config, record, given, folder)
    if policy := _finished_policy(folder):
        return Earlier(policy), []
    if not checkpoint.is_file():
        if inside.is_file() or (folder / "result.json").is_file():
            raise UsageError(
                f"The run in {folder} has saved a policy, but its {run_state.FILE} is gone. Put that back, or give the "
                "policy as --load_path and --log_path another folder."
            )
        return Earlier(notes=(f"{folder} has no checkpoint yet, so the run starts from the beginning.",)), []
    with blaming(checkpoint):
        run = run_state.read(checkpoint)
        _refuse_changes(in_todays_format(run["config"]), record, given, folder)  # config.json may have been edited.
        policies, notes = (inside, Path(run.get("policy", inside))), tuple(_caveats(run["config"], record))
        return Earlier(ranks_per_core=run["crowding"], own_policies=policies, notes=notes), run["states"]


def _finished_policy(folder: Path) -> Path | None:
    result = folder / "result.json"
    with blaming(result):
        outcome: Any = json.loads(result.read_bytes()) if result.is_file() else {"finished": False}
        if not outcome["finished"]:
            return None
    return episodes.policy_file(str(folder))


def _caveats(before: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    if versions := _changes(before["versions"], now["versions"]):
        yield f"Since the checkpoint, {versions}. The result may differ from an unbroken run's."
    if now["wrapper"]:
        yield "A --wrapper that remembers anything starts afresh, but for what its saved_attributes name."


def _refuse_changes(before: Mapping[str, Any], now: Mapping[str, Any], given: Collection[str], folder: Path) -> None:
    def flattened(record: Mapping[str, Any]) -> dict[str, Any]:
        named = {f"--{name}": value for name, value in record.items() if name not in ("settings", "ranks", "versions")}
        for name, value in record.get("settings", {}).items():  # DDPG has a reward_scale of its own.
            named[f"the setting {name}" if name in record else f"--{name}"] = value
        return named | {"the number of ranks": record.get("ranks")}

    # What a later release added is not in the record, and is taken to change nothing unless the user has set it.
    chosen = dict.fromkeys(f"--{name}" for name in given)
    if changes := _changes(chosen | flattened(before), flattened(now)):
        raise UsageError(
            f"{folder} holds another run: {changes}. To resume that one, use its ranks and --config {folder}. To train "
            "on from its policy with other settings, give that as --load_path, and --log_path another folder."
        )


def _changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    changed = [name for name in before if before[name] != now.get(name)]
    return "; ".join(f"{name} was {before[name]} and is {now.get(name)}" for name in changed)
