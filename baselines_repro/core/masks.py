"""Action masks. One travels in the observation, as the key `action_mask` of a Dict, and is true for legal actions.

It is not a feature: whatever encodes, normalises or stacks observations takes it off first. For MultiDiscrete actions
it has each part's mask side by side.
"""

import math
import reprlib
from typing import Any, TypeVar, cast

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import ArrayLike

from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest, leaves
from baselines_repro.core.spaces import as_batch, as_gymnasium, short_name, space_nest

MASK_KEY = "action_mask"
# Where an observation that is no Dict goes when a mask is put beside it.
_OWN_KEY = "task_observation"
# Its probability is exactly 0, but unlike minus infinity it leaves entropies, divergences and gradients finite.
ILLEGAL_LOGIT = -1e9

Observed = TypeVar("Observed")  # an observation space, or a nest of arrays, tensors or spaces


def has_mask(observed: object) -> bool:
    """Of an observation space, or of a nest of observations or tensors."""
    parts = getattr(observed, "spaces", observed)
    return isinstance(parts, dict) and MASK_KEY in parts


def mask_of(observed: Any) -> Any:
    """The mask's part of a space or a nest, as it is; None if there is none."""
    return observed[MASK_KEY] if has_mask(observed) else None


def without_mask(observed: Observed) -> Observed:
    """What a network sees of a space or a nest: all but its mask. This undoes `with_mask`."""
    if not has_mask(observed):
        return observed
    parts: Any = getattr(observed, "spaces", observed)
    rest = {key: part for key, part in parts.items() if key != MASK_KEY}
    if list(rest) == [_OWN_KEY]:
        return rest[_OWN_KEY]
    if isinstance(observed, dict):
        return cast(Observed, rest)
    return cast(Observed, spaces.Dict([(key, as_gymnasium(part)) for key, part in rest.items()]))


def with_mask(observed: object, mask: Any) -> Any:
    """A space with a mask's space, or a nest with a mask. A Dict gains a key, and anything else goes into one."""
    if isinstance(observed, spaces.Space):
        parts = list(observed.items()) if isinstance(observed, spaces.Dict) else [(_OWN_KEY, observed)]
        return spaces.Dict([*parts, (MASK_KEY, mask)])
    return {**observed, MASK_KEY: mask} if isinstance(observed, dict) else {_OWN_KEY: observed, MASK_KEY: mask}


def flat_mask(mask: ArrayLike) -> np.ndarray:
    """Booleans in a row, from an array or from a list with a mask for each part of an action."""
    if isinstance(mask, list | tuple) and mask and np.iterable(mask[0]):
        return np.concatenate([flat_mask(part) for part in mask])
    values = np.ravel(mask)
    if values.dtype.kind not in "biuf":
        raise UsageError(f"An action mask is booleans or numbers, true for legal actions, not {reprlib.repr(mask)}.")
    return values > 0


def with_given_mask(space: Space, observation: Nest, action_masks: ArrayLike | None = None) -> Nest:
    """What a user passed to `predict`, one observation or a batch, as a policy for this space takes it."""
    if not has_mask(space):
        if action_masks is not None:
            raise UsageError("This policy was not trained with action masks, so it takes none. Leave action_masks out.")
        return observation
    if action_masks is None and not has_mask(observation):
        raise UsageError(
            "This policy was trained with action masks, and needs one to act. "
            f"Pass action_masks=env.action_masks(), or an observation with the key {MASK_KEY}."
        )
    mask, part = flat_mask(mask_of(observation) if action_masks is None else action_masks), mask_of(space)
    features = without_mask(observation)
    batch, single = as_batch(without_mask(space), features)
    rows, width = len(leaves(batch)[0]), math.prod(part.shape)
    if mask.size != rows * width:
        raise UsageError(
            f"Each observation needs an action mask of {width} values, but {rows} came with {mask.size} in all. "
            "Give one for each choice, true if it is legal."
        )
    return with_mask(features, mask.astype(part.dtype).reshape(part.shape if single else (rows, *part.shape)))


def choice_sizes(action_space: Space) -> list[int]:
    """How many choices each part of an action has. A mask's length is their sum."""
    space = as_gymnasium(action_space)
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        raise UsageError(
            f"An action mask needs Discrete or MultiDiscrete actions, but this task has {short_name(space)}. "
            f"Take away its {MASK_KEY} key or its action_masks method, or make its actions discrete."
        )
    return np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).tolist()


def check_mask_fits(observation_space: Space, action_space: Space) -> None:
    """Refuse a task whose mask, if it has one, cannot be a mask of its actions."""
    if not has_mask(observation_space):
        return
    mask, width = as_gymnasium(mask_of(observation_space)), sum(choice_sizes(action_space))
    if not mask.shape or np.prod(mask.shape) != width:
        raise UsageError(
            f"The actions {short_name(as_gymnasium(action_space))} need an {MASK_KEY} of {width} values, one for each "
            f"choice, but the observation space has {short_name(mask)}. Declare it as MultiBinary({width})."
        )
    if not leaves(space_nest(without_mask(observation_space))):
        raise UsageError(f"The observation has nothing but its {MASK_KEY}, which no network sees. Add a key to it.")


def refuse_mask(observation_space: Space, algorithm: str) -> None:
    """For an algorithm that would take illegal actions."""
    if has_mask(observation_space):
        raise UsageError(
            f"This task has an action mask, which {algorithm} cannot honour. "
            "Use an on-policy algorithm such as ppo2, or deepq."
        )


def legal_actions(masks: np.ndarray | list[np.ndarray], action_space: Space) -> np.ndarray:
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


def playable(batch: Nest, action_space: Space) -> Nest:
    """The batch of observations, once any mask in it has been checked to allow something."""
    if has_mask(batch):
        legal_actions(mask_of(batch), action_space)
    return batch
