"""Running statistics for some parts of a Dict or Tuple observation. A part's key is its path, as "arm/joints"."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from baselines_repro.core.envs.running_stats import RunningMeanStd, standardize
from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.core.masks import MASK_KEY, has_mask, mask_of, with_mask, without_mask
from baselines_repro.core.nests import Nest, leaves_by_key, named_leaves, nest_from_leaves
from baselines_repro.core.spaces import is_picture, short_name, space_nest


class PartStatistics(dict[str, RunningMeanStd]):
    """Each part's own, by key. It is updated and saved as one RunningMeanStd is."""

    def update(self, observations: Nest) -> None:  # type: ignore[override]
        parts = leaves_by_key(observations)
        for key, statistics in self.items():
            statistics.update(parts[key])

    def state_dict(self) -> dict[str, Any]:
        return {"parts": {key: statistics.state_dict() for key, statistics in self.items()}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for key, statistics in self.items():
            statistics.load_state_dict(state["parts"][key])


def can_normalize(observation_space: Space) -> bool:
    return isinstance(without_mask(observation_space), spaces.Box | spaces.Dict | spaces.Tuple)


def chosen_parts(space: Space, keys: Iterable[Any] | None) -> dict[str, spaces.Box]:
    """Those that the keys name, and by default the vectors of floats. A key of a Dict or Tuple means those in it."""
    parts = leaves_by_key(space_nest(without_mask(space)))
    vectors = {key: part for key, part in parts.items() if _is_float_vector(part)}
    if keys is None:
        return vectors
    if isinstance(keys, str) or not isinstance(keys, Iterable):
        raise UsageError(f"The keys to normalise are a list, such as {list(parts)[:1]}, not {keys!r}.")
    chosen: dict[str, spaces.Box] = {}
    for key in map(str, keys):
        inside = {path: part for path, part in vectors.items() if path.startswith(f"{key}/")}
        chosen |= inside or {key: _named_box(parts, key)}
    return dict(sorted(chosen.items()))


def _is_float_vector(space: Space) -> bool:
    return isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating) and not is_picture(space)


def _named_box(parts: Mapping[str, Any], key: str) -> spaces.Box:
    if key == MASK_KEY:
        raise UsageError(f"The {MASK_KEY} is not a feature, so it is never normalised. Leave that key out.")
    if key not in parts:
        raise UsageError(f"The observation has no part {key!r} to normalise. {suggestion(key, parts)}")
    if not isinstance(parts[key], spaces.Box):
        raise UsageError(f"Only a Box can be normalised, but {key!r} is {short_name(parts[key])}. Leave that key out.")
    return parts[key]


def space_of_floats(space: Space, keys: Iterable[str]) -> Space:
    """With floats for those parts, or a rollout would store their normalised values as integers."""
    if has_mask(space):
        return with_mask(space_of_floats(without_mask(space), keys), mask_of(space))

    def converted(part: Any, path: str) -> Any:
        if isinstance(part, spaces.Dict):
            return spaces.Dict([(key, converted(child, f"{path}/{key}")) for key, child in part.items()])
        if isinstance(part, spaces.Tuple):
            return spaces.Tuple([converted(child, f"{path}/{index}") for index, child in enumerate(part)])
        if path[1:] in keys and is_picture(part):  # An encoder would divide by the bound of 255 again.
            return spaces.Box(-np.inf, np.inf, part.shape)
        is_changed = path[1:] in keys and part.dtype.kind != "f"
        return spaces.Box(np.float32(part.low), np.float32(part.high), part.shape) if is_changed else part

    return converted(space, "")


def map_parts(function: Callable[[Any, Any], Any], observations: Nest, by_key: Mapping[str, Any]) -> Nest:
    """`function(values, by_key[key])` in place of each of those parts. A plain array has the key ""."""
    features = without_mask(observations)
    leaves = named_leaves(features, "")
    changed = {path: function(leaf, by_key[path[1:]]) for path, leaf in leaves.items() if path[1:] in by_key}
    features = nest_from_leaves(features, leaves | changed, "")
    return with_mask(features, mask_of(observations)) if has_mask(observations) else features


def saved_parts(state: Mapping[str, Any]) -> dict[str, Any]:
    """The `state_dict` of either kind of statistics, by key."""
    return state.get("parts", {"": state})


def _for_each_frame(moment: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The shapes differ if frames were stacked after normalising, along some axis or a new last one."""
    if moment.shape == shape:
        return moment
    moment = moment[..., None] if moment.ndim < len(shape) else moment
    return np.tile(moment, np.floor_divide(shape, moment.shape))


def normalize_as_saved(
    description: Mapping[str, Any], observations: Nest, vector_wrappers: Sequence[Mapping[str, Any]] = ()
) -> Nest:
    """Apply a saved VecNormalize to a batch in the policy's own space. `vector_wrappers` are from its recipe."""

    def standardized(batch: np.ndarray, mean: np.ndarray, var: np.ndarray) -> np.ndarray:
        return standardize(batch, mean, var, description["epsilon"], description["clip_obs"])

    return map_saved_moments(standardized, description, observations, vector_wrappers)


def map_saved_moments(
    function: Callable[[Any, np.ndarray, np.ndarray], Any],
    description: Mapping[str, Any],
    observations: Nest,
    vector_wrappers: Sequence[Mapping[str, Any]],
) -> Nest:
    """`function(values, mean, var)` in place of each part of a batch that a saved VecNormalize has statistics for."""
    parts, names = saved_parts(description["observations"]), [entry["name"] for entry in vector_wrappers]
    for entry in vector_wrappers[names.index("VecNormalize") :] if "VecNormalize" in names else ():
        if entry["name"] == "VecExtractDictObs":  # The policy sees only what is under that key.
            root = f"{entry['settings']['key']}/"
            parts = {key[len(root) :]: own for key, own in parts.items() if f"{key}/".startswith(root)}

    def applied(batch: Any, statistics: Mapping[str, Any]) -> Any:
        return function(batch, *(_for_each_frame(statistics[name], tuple(batch.shape[1:])) for name in ("mean", "var")))

    return map_parts(applied, observations, parts)
