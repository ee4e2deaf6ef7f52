"""The helpers that need only NumPy."""

import io
import json
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from baselines_repro.common import cg
from baselines_repro.core.envs import running_stats
from baselines_repro.core.experience import rollout
from baselines_repro.legacy.openai import console_util, dataset, math_util, misc_util
from baselines_repro.legacy.stable.renaming import renamed

discount = renamed(math_util.discount, "vector")
discount_with_boundaries = renamed(math_util.discount_with_boundaries, "rewards episode_starts")
explained_variance = renamed(rollout.explained_variance, "y_pred y_true")
explained_variance_2d = renamed(math_util.explained_variance_2d, "y_pred y_true")
boolean_flag = renamed(misc_util.boolean_flag, "parser name default help_msg")
conjugate_gradient = renamed(cg.cg, "f_ax b_vec")
fmt_item = renamed(console_util.fmt_item, "item min_width")


class Dataset(dataset.Dataset):
    def __init__(self, data_map: dict[str, np.ndarray], shuffle: bool = True) -> None:
        super().__init__(data_map, shuffle=shuffle)


class RunningMeanStd(running_stats.RunningMeanStd):
    update = renamed(running_stats.RunningMeanStd.update, "self arr")


def safe_mean(arr: Sequence[float]) -> float:
    """NaN for no numbers, without NumPy's warning."""
    return float(np.mean(arr)) if len(arr) else np.nan


def scale_action(action_space: Any, action: np.ndarray) -> np.ndarray:
    """From the space's bounds to -1 and 1."""
    return 2.0 * (action - action_space.low) / (action_space.high - action_space.low) - 1.0


def unscale_action(action_space: Any, scaled_action: np.ndarray) -> np.ndarray:
    return action_space.low + 0.5 * (scaled_action + 1.0) * (action_space.high - action_space.low)


def is_json_serializable(item: object) -> bool:
    try:
        json.dumps(item)
    except TypeError:
        return False
    return True


def params_to_bytes(params: Mapping[str, Any]) -> bytes:
    np.savez(file := io.BytesIO(), allow_pickle=False, **params)
    return file.getvalue()


def bytes_to_params(serialized_params: bytes, param_list: Sequence[str]) -> OrderedDict[str, np.ndarray]:
    with np.load(io.BytesIO(serialized_params), allow_pickle=False) as arrays:
        return OrderedDict((name, arrays[name]) for name in param_list)
