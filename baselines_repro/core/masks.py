"""Action masks. One travels in the observation, as the key `action_mask` of a Dict, and is true for legal actions.

It is not a feature: whatever encodes, normalises or stacks observations takes it off first. For MultiDiscrete actions
it has each part's mask side by side.
"""

from typing import Any

import numpy as np
from gymnasium import spaces

from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest
from baselines_repro.core.spaces import as_gymnasium, short_name

MASK_KEY = "action_mask"
# Where an observation that is no Dict goes when a mask is put beside it.
_OWN_KEY = "task_observation"


def has_mask(observed: Any) -> bool:
    """Of an observation space, or of a nest of observations or tensors."""
    parts = getattr(observed, "spaces", observed)
    return isinstance(parts, dict) and MASK_KEY in parts


def mask_of(observed: Any) -> Any:
    """The mask's part of a space or a nest, as it is; None if there is none."""
    return observed[MASK_KEY] if has_mask(observed) else None


def without_mask(observed: Any) -> Any:
    """What a network sees of a space or a nest: all but its mask. This undoes `with_mask`."""
    if not has_mask(observed):
        return observed
    rest = {key: part for key, part in getattr(observed, "spaces", observed).items() if key != MASK_KEY}
    if list(rest) == [_OWN_KEY]:
        return rest[_OWN_KEY]
    return rest if isinstance(observed, dict) else spaces.Dict([(k, as_gymnasium(part)) for k, part in rest.items()])


def with_mask(observed: Any, mask: Any) -> Any:
    """A space with a mask's space, or a nest with a mask. A Dict gains a key, and anything else goes into one."""
    if isinstance(observed, spaces.Space):
        parts = list(observed.items()) if isinstance(observed, spaces.Dict) else [(_OWN_KEY, observed)]
        return spaces.Dict([*parts, (MASK_KEY, mask)])
    return {**observed, MASK_KEY: mask} if isinstance(observed, dict) else {_OWN_KEY: observed, MASK_KEY: mask}


def choice_sizes(action_space: Any) -> list[int]:
    """How many choices each part of an action has. A mask's length is their sum."""
    space = as_gymnasium(action_space)
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        raise UsageError(
            f"An action mask needs Discrete or MultiDiscrete actions, but this task has {short_name(space)}. "
            f"Take away its {MASK_KEY} key or its action_masks method, or make its actions discrete."
        )
    return np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).tolist()


def check_mask_fits(observation_space: Any, action_space: Any) -> None:
    """Refuse a task whose mask, if it has one, cannot be a mask of its actions."""
    if not has_mask(observation_space):
        return
    mask, width = as_gymnasium(mask_of(observation_space)), sum(choice_sizes(action_space))
    if not mask.shape or np.prod(mask.shape) != width:
        raise UsageError(
            f"The actions {short_name(as_gymnasium(action_space))} need an {MASK_KEY} of {width} values, one for each "
            f"choice, but the observation space has {short_name(mask)}. Declare it as MultiBinary({width})."
        )
    if len(observation_space.spaces) == 1:
        raise UsageError(f"The observation has nothing but its {MASK_KEY}, which no network sees. Add a key to it.")


def refuse_mask(observation_space: Any, algorithm: str) -> None:
    """For an algorithm that would take illegal actions."""
    if has_mask(observation_space):
        raise UsageError(
            f"This task has an action mask, which {algorithm} cannot honour. "
            "Use an on-policy algorithm such as ppo2, or deepq."
        )


def legal_actions(masks: Any, action_space: Any) -> np.ndarray:
    """A batch of masks as [B, choices] booleans, checked to allow something. Call it where an action is needed."""
    legal = np.reshape(masks, (len(masks), -1)) > 0
    sizes = choice_sizes(action_space)
    possible = np.logical_or.reduceat(legal, np.cumsum([0, *sizes[:-1]]), axis=1)
    if not possible.all():
        row, part = np.argwhere(~possible)[0]
        where = f" in part {part} of the action" if len(sizes) > 1 else ""
        raise UsageError(
            f"The action mask of observation {row} allows no action{where}, but one is needed. "
            "End the episode there, or give the task an action for passing."
        )
    return legal
