"""What `convert` does for the formats of other programs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from baselines_repro.core.checkpoints.archive import replacing
from baselines_repro.core.errors import UsageError, import_extra
from baselines_repro.core.saved.policy import SavedPolicy

_EXPORT = "baselines_repro.core.saved.export"


def write_onnx(contents: Mapping[str, Any], policy: SavedPolicy, path: Path) -> list[str]:
    """Returns the lines to print."""
    onnx_file = import_extra(f"{_EXPORT}.onnx_file", "onnx", "Writing ONNX")
    model = onnx_file.as_onnx(contents, policy)
    with replacing(path) as file:
        file.write(model.SerializeToString())

    def described(value: Any) -> str:
        tensor = value.type.tensor_type
        sizes = ", ".join(str(size.dim_param or size.dim_value) for size in tensor.shape.dim)
        return f"{value.name} ({onnx_file.onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)} [{sizes}])"

    def listed(values: Any) -> str:
        return ", ".join(map(described, values))

    normalized = "normaliser and " if policy._normalizer else ""
    lines = [f"Wrote {path}: a policy of {policy.algorithm}, with its {normalized}action bounds inside."]
    lines += [f"Inputs: {listed(model.graph.input)}", f"Outputs: {listed(model.graph.output)}"]
    if len(model.graph.output) > 1:
        lines.append("Begin each episode with a state of zeros, and then pass each next_state back as state.")
    return lines + _wrappers_left_out(contents)


def write_sb3(contents: Mapping[str, Any], policy: SavedPolicy, path: Path) -> list[str]:
    """Returns the lines to print."""
    from baselines_repro.core.saved.export.counterpart import Counterpart, NoCounterpartError

    beside = path.with_name(f"{path.stem}_vecnormalize.pkl")
    if contents["normalizer"] and beside.exists():
        raise UsageError(f"{beside}, where the normaliser would go, exists already. Give another name.")
    try:
        counterpart = Counterpart.of(contents, policy)
        sb3_file = import_extra(f"{_EXPORT}.sb3_file", "sb3", "Writing for Stable-Baselines3")
        model, normalizer = sb3_file.as_sb3(counterpart, contents, policy)
    except NoCounterpartError as error:
        raise UsageError(
            f"This agent has no counterpart in Stable-Baselines3, because it has {error}. "
            "To act with it elsewhere, convert it to a name that ends in .onnx."
        ) from None
    with replacing(path) as file:
        model.save(file)
    lines = [f'Wrote {path}. Open it with stable_baselines3.{counterpart.algorithm}.load("{path}").']
    if normalizer:
        normalizer.save(str(beside))
        lines.append(f'Wrote {beside}. The agent acts rightly only behind VecNormalize.load("{beside}", env).')
    carried = ", ".join(counterpart.settings) or "none"
    lines.append(f"Settings carried over: {carried}. Optimisers, target networks and replay buffers begin afresh.")
    return lines + _wrappers_left_out(contents)


def _wrappers_left_out(contents: Mapping[str, Any]) -> list[str]:
    recipe = contents["task"] or {}
    names = [entry["name"] for key in ("wrappers", "vector_wrappers") for entry in recipe.get(key, ())]
    names = [name for name in names if name not in ("VecNormalize", "Monitor", "ClipActionsWrapper")]
    return (
        [f"It was trained inside {', '.join(names)}, so prepare its observations and actions in the same way."]
        if names
        else []
    )
