"""What `run` takes from the policy that it starts from, in place of the defaults of the flags that were left out."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from baselines_repro.commands import run_folder, run_normalizing, run_state
from baselines_repro.commands.run_arguments import read_config
from baselines_repro.core.checkpoints.archive import blaming, was_not_saved
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.envs import catalogue
from baselines_repro.core.envs.recipe import is_same_task
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.saved.restoring import records_settings

_FLAGS = ("network", "env_kwargs", "frame_stack", "flatten_dict_observations", "normalize", *run_normalizing.FLAGS)
_DESCRIPTIONS = ("acting", "network", "stable_api", "variables")


def adopt(args: argparse.Namespace, given: Mapping[str, Any], ranks: Ranks) -> None:
    """Every rank must call this, before the flags are completed. Only rank 0 needs the file.

    It also sets `args.saved_policy`, `args.saved_task` and `args.model_files`, for `run_setup`.
    """
    if args.resume or given.get("load_path"):
        vars(args).update(ranks.broadcast(_taken(args, given.get("load_path")) if ranks.rank == 0 else None))


def _taken(args: argparse.Namespace, load_path: str | None) -> dict[str, Any]:
    folder = run_folder.chosen_folder(args.log_path) if args.resume else None
    has_trained = folder and any((folder / name).is_file() for name in (run_state.FILE, "result.json"))
    if folder and has_trained and (folder / "config.json").is_file():
        return (_as_it_began(args, read_config(folder)) if load_path else {}) | _model_files_of_run(args, folder)
    if not load_path:
        return {}
    contents = read_any(load_path)
    with blaming(load_path):
        return _from_policy(args, contents, load_path) | run_normalizing.flags_for(args, contents, load_path)


def _as_it_began(args: argparse.Namespace, config: Mapping[str, Any]) -> dict[str, Any]:
    """A run that goes on has what it once took in its config, and the file may be gone."""
    taken = {name: config.get(name) for name in _FLAGS if getattr(args, name) is None}
    was_flattened = config.get("flatten_dict_observations", True)
    taken["flatten_dict_observations"] = args.flatten_dict_observations and was_flattened
    if args.env_kwargs and config.get("env_kwargs"):
        taken["env_kwargs"] = config["env_kwargs"] | args.env_kwargs
    network = _own_name(args.network or config.get("network"))
    if ":" in str(taken.get("network")):
        raise UsageError(f"That run used your own code, which a file may not import. Add: --network {taken['network']}")
    saved = {"acting": {}, "network": {"name": network, "settings": config.get("settings", {})}}
    return taken | {"saved_policy": saved}


def _own_name(network: str | None) -> str | None:
    return network and network.rpartition(":")[2]


def _model_files_of_run(args: argparse.Namespace, folder: Path) -> dict[str, Any]:
    policy = Path(args.save_path).expanduser() if args.save_path else folder / "policy.zip"
    has_model = "xml_file" in (read_config(folder).get("env_kwargs") or {}) and policy.is_file()
    return {"model_files": (read_any(policy).get("task") or {}).get("model_files")} if has_model else {}


def _from_policy(args: argparse.Namespace, contents: Mapping[str, Any], source: str) -> dict[str, Any]:
    if not records_settings(contents):
        return {}
    taken: dict[str, Any] = {"saved_policy": {name: contents[name] for name in _DESCRIPTIONS if name in contents}}
    if not (task := contents.get("task")):
        return taken
    if contents["observation_space"]["kind"] == "Dict":
        taken["flatten_dict_observations"] = False
    is_atari = any(entry["name"] == "WarpFrame" for entry in task["wrappers"])
    for entry in task["vector_wrappers"]:
        if entry["name"] == "VecFrameStack" and args.frame_stack is None and not is_atari:
            taken["frame_stack"] = entry["settings"]["nstack"]
    if is_same_task(task, catalogue.current_id(args.env)):
        taken |= {"saved_task": task, "env_kwargs": _env_kwargs(args, task["env_kwargs"], source)}
        if "xml_file" not in (args.env_kwargs or {}):
            taken["model_files"] = task.get("model_files")
    return taken


def _env_kwargs(args: argparse.Namespace, recorded: Mapping[str, Any], source: str) -> dict[str, Any] | None:
    usual = {"max_episode_steps": -1, **catalogue.find_spec(args.env).kwargs}
    own = {name: value for name, value in recorded.items() if name not in usual or repr(usual[name]) != repr(value)}
    kwargs = own | (args.env_kwargs or {})
    if objects := [name for name, value in kwargs.items() if was_not_saved(value)]:
        raise UsageError(f"{source} could not hold its task's {', '.join(objects)}. Give that with --env_kwargs.")
    return kwargs or args.env_kwargs
