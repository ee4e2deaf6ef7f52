"""Internal: fitting the hybrid model to recorded rollouts, which needs no TensorFlow."""

from pathlib import Path
from typing import Any

from gymnasium.spaces import flatdim

from baselines_repro.core import settings as check
from baselines_repro.core.checkpoints.archive import Location, blaming, write_archive
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.envs.catalogue import import_named
from baselines_repro.core.errors import UsageError
from baselines_repro.core.hybrid.discovery import SHORTEST_PIECE
from baselines_repro.core.hybrid.fitting import FitConfig, ModeFunction, Modeller
from baselines_repro.core.hybrid.model import HybridModel
from baselines_repro.core.hybrid.rollouts import Rollouts
from baselines_repro.core.saved.policy import open_policy

Recorded = Rollouts | str | Path


def fit_model(rollouts: Recorded, modes: ModeFunction | str | None = None, **settings: Any) -> HybridModel:
    """A new model. `modes` and the `settings` of the fit are as in `learn`."""
    check.refuse_unknown(settings, vars(FitConfig()), "the hybrid model")
    return _fitted(Modeller(FitConfig(**settings), mode_function(modes)), recorded(rollouts))


def load_model(path: Location) -> HybridModel:
    """That of a saved policy."""
    return HybridModel.from_description(read_moac(path)["acting"]["model"])


def refit(
    path: Location, rollouts: Recorded, save_path: Location, modes: ModeFunction | str | None = None
) -> HybridModel:
    """Save a policy again, with classifiers fitted to these rollouts alone. Modes and options keep their numbers."""
    contents = read_moac(path)
    size, function = flatdim(open_policy(path, contents).observation_space), mode_function(modes)
    with blaming(path):
        modeller = Modeller(FitConfig(**contents["modes"]["settings"]), function)
        modeller.go_on_from(HybridModel.from_description(contents["acting"]["model"]), contents["modes"], path)
    contents["acting"]["model"] = _fitted(modeller, recorded(rollouts, size)).describe()
    contents.pop("run", None)  # A checkpoint's state would not have the new model.
    write_archive(save_path, contents | {"modes": modeller.describe()})
    return modeller.model


def _fitted(modeller: Modeller, rollouts: Rollouts) -> HybridModel:
    before = modeller.model.current
    modeller.fit(rollouts)
    if modeller.model.current is before:
        raise UsageError(
            f"No mode lasts {SHORTEST_PIECE} steps often enough in these rollouts to be learnt. "
            "Record more episodes, and check that episode_starts is true only for the first step of each."
        )
    return modeller.model


def mode_function(modes: ModeFunction | str | None) -> ModeFunction | None:
    function = import_named(modes) if isinstance(modes, str) and ":" in modes else modes
    if not (function is None or callable(function)):
        raise UsageError(
            f"modes must be a function from an observation to its mode, named as module:function, not {modes!r}. "
            "To have them discovered, leave it out."
        )
    return function


def read_moac(path: Location) -> dict[str, Any]:
    contents = read_any(path)
    if contents.get("algorithm") != "moac":
        raise UsageError(f"{path} was not saved by moac, so it has no modes or options. Give a policy that was.")
    open_policy(path, contents)
    return contents


def recorded(rollouts: Recorded, size: int | None = None) -> Rollouts:
    """`size` is that of the observations that they must have."""
    rollouts = rollouts if isinstance(rollouts, Rollouts) else Rollouts.load(rollouts)
    if size not in (None, rollouts.observations.shape[1]):
        raise UsageError(
            f"The rollouts have observations of {rollouts.observations.shape[1]} numbers, but the policy takes {size}. "
            "Give rollouts of its own task."
        )
    return rollouts
