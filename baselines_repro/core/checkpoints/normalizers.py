"""VecNormalize as Stable Baselines and its zoo saved it, in files beside a model's."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from baselines_repro.core.checkpoints.archive import Location, blaming, find_file, read_bytes
from baselines_repro.core.checkpoints.pickles import StandIn, read_pickle
from baselines_repro.core.checkpoints.unpickled import as_plain, as_statistics
from baselines_repro.core.errors import UsageError
from baselines_repro.core.flags import parse_literal

DEFAULTS = {
    "training": True,
    "norm_obs": True,
    "norm_reward": True,
    "clip_obs": 10.0,
    "clip_reward": 10.0,
    "gamma": 0.99,
    "epsilon": 1e-8,
}
_MOST_CONFIG_BYTES = 2**17


def from_stand_in(wrapper: StandIn) -> dict[str, Any]:
    """A pickled VecNormalize, as its `describe` would give it."""
    state = wrapper.state
    settings = {name: type(default)(as_plain(state[name])) for name, default in DEFAULTS.items()}
    return settings | {"observations": as_statistics(state["obs_rms"]), "returns": as_statistics(state["ret_rms"])}


def running_averages(folder: Path) -> dict[str, Any]:
    """What `save_running_average` wrote, which has the statistics and none of the settings."""
    return DEFAULTS | {
        "observations": _read(folder / "obs_rms.pkl", as_statistics),
        "returns": _read(folder / "ret_rms.pkl", as_statistics) if (folder / "ret_rms.pkl").exists() else None,
    }


def beside(source: Location) -> dict[str, Any] | None:
    """The normaliser of the model NAME.zip or NAME.pkl: NAME.vecnormalize.pkl, or else that in the zoo's folder."""
    if not isinstance(source, str | os.PathLike):
        return None
    model = find_file(source)
    if (paired := model.with_name(f"{model.stem}.vecnormalize.pkl")).is_file():
        return _read(paired, from_stand_in)
    folder = model.with_suffix("")
    if model.stem == "best_model":  # The zoo writes it beside the last model, whose folder it shares.
        folder = next((config.parent for config in model.parent.glob("*/config.yml")), folder)
    config = folder / "config.yml"
    # A folder may have statistics left over from another run, so its settings have the last word.
    has_config = config.is_file() and config.stat().st_size > 0
    wanted = _normalize_setting(config) if has_config else any(folder.glob("obs_rms.pkl"))
    if (whole := folder / "vecnormalize.pkl").is_file() and (wanted or not has_config):
        return _read(whole, from_stand_in)
    if wanted and not (folder / "obs_rms.pkl").is_file():
        raise UsageError(
            f"{config} says that the model was trained behind VecNormalize, but that folder has no vecnormalize.pkl "
            "or obs_rms.pkl. The model cannot act without its statistics, so copy them there."
        )
    return running_averages(folder) | (wanted if isinstance(wanted, dict) else {}) if wanted else None


def _read(path: Path, interpret: Callable[[StandIn], dict[str, Any] | None]) -> dict[str, Any] | None:
    with blaming(path):
        return interpret(read_pickle(read_bytes(path)))


def _normalize_setting(config: Path) -> bool | dict[str, Any]:
    """The zoo's `normalize`, which is true, false or VecNormalize's arguments."""
    with blaming(config):
        if config.stat().st_size > _MOST_CONFIG_BYTES:
            raise UsageError(f"{config} is past the limit for the zoo's settings, 128 kB. Move it away.")
        try:  # This loader gives text, lists and dictionaries, whatever the tags.
            settings = yaml.load(config.read_bytes(), yaml.BaseLoader) or {}
        except yaml.YAMLError as error:
            raise UsageError(f"{config} is not YAML ({' '.join(str(error).split())}). Correct it.") from error
        value = dict(settings[0] if isinstance(settings, list) else settings).get("normalize", "false")
        value = (
            parse_literal(value) if isinstance(value, str) else {key: parse_literal(own) for key, own in value.items()}
        )
        return (
            {name: value[name] for name in DEFAULTS.keys() & value} or True if isinstance(value, dict) else bool(value)
        )
