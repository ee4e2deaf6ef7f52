"""Checking that a user's environment, of any vintage, keeps the promises that the algorithms rely on."""

import warnings
from numbers import Real
from typing import Any, cast

import numpy as np
from gymnasium import Space, spaces

from baselines_repro.core.acting.sampling import Categorical
from baselines_repro.core.envs.adapter import Adapter
from baselines_repro.core.envs.masking import MaskAdapter, adapted
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import check_mask_fits, has_mask, legal_actions, mask_of
from baselines_repro.core.nests import Nest, leaves, map_nest
from baselines_repro.core.spaces import space_nest

__all__ = ["check_env"]

_STEPS = 10
_SMALLEST_IMAGE = 36  # For the Nature CNN.


class _Fault(UsageError, AssertionError):
    """Stable Baselines' checks were assertions, and scripts catch them as such."""


def _require(condition: object, message: str) -> None:
    if not condition:
        raise _Fault(message)


def check_env(env: Any, warn: bool = True, skip_render_check: bool = True) -> None:
    """Reset and step the environment. A fault is an AssertionError; with `warn`, an unusual choice is a warning."""
    try:
        env, masked = Adapter(env), adapted(env)
        check_mask_fits(masked.observation_space, masked.action_space)
    except UsageError as error:
        raise _Fault(str(error)) from error
    for name in ("observation_space", "action_space"):
        _require(isinstance(getattr(env, name), spaces.Space), f"{name} must be a space of Gymnasium's or gym's.")
    for oddity in _oddities(env.observation_space, env.action_space) if warn else ():
        warnings.warn(oddity, stacklevel=2)

    observation = env.reset()[0]
    _check_observation(observation, env.observation_space, "reset")
    for _ in range(_STEPS):
        result = env.env.step(_legal_action(masked, observation))
        _require(
            isinstance(result, tuple) and len(result) in (4, 5),
            "step must return (obs, reward, terminated, truncated, info), or (obs, reward, done, info).",
        )
        observation, reward, *endings, info = result
        _check_observation(observation, env.observation_space, "step")
        _require(
            isinstance(reward, Real) and np.isfinite(float(reward)),
            f"The reward must be a finite number, not {reward!r}.",
        )
        _require(all(isinstance(end, bool | np.bool_) for end in endings), f"Endings must be booleans, not {endings}.")
        _require(isinstance(info, dict), f"info must be a dictionary, not {info!r}.")
        if any(endings):
            observation = env.reset()[0]
    if not skip_render_check:
        modes = env.metadata.get("render_modes", env.metadata.get("render.modes", ()))
        if warn and not modes:
            warnings.warn("The environment's metadata lists no render modes.", stacklevel=2)
        for mode in modes:
            env.render(mode)
        env.close()


def _legal_action(env: Adapter, observation: Nest) -> Any:
    if not has_mask(env.observation_space):
        return env.action_space.sample()
    try:
        mask = env.read_mask() if isinstance(env, MaskAdapter) else mask_of(observation)
        legal = legal_actions([mask], env.action_space)
    except UsageError as error:
        raise _Fault(str(error)) from error
    space = cast(spaces.Discrete | spaces.MultiDiscrete, env.action_space)
    return Categorical(space).choose(legal + space.np_random.random(legal.shape))[0]


def _check_observation(observation: Nest, space: Space, source: str) -> None:
    def check_part(part: Any, values: Any) -> None:
        if isinstance(part, spaces.Discrete):
            _require(
                isinstance(values, int | np.integer), f"{source} must give an integer observation, not {values!r}."
            )
        else:
            _require(
                isinstance(values, np.ndarray), f"{source} must give a NumPy array, not a {type(values).__name__}."
            )
            _require(
                values.shape == part.shape, f"{source} gave the shape {values.shape}, but the space has {part.shape}."
            )
            values = values.astype(part.dtype) if part.dtype.kind == "f" else values  # Old tasks mix float types.
        _require(values in part, f"{source} gave an observation outside {part}: {values!r}")

    try:
        map_nest(check_part, space_nest(space), observation)
    except (KeyError, IndexError, TypeError) as error:
        raise _Fault(f"{source} gave an observation that is not nested as {space} is.") from error


def _oddities(observation_space: Space, action_space: Space) -> list[str]:
    oddities = []
    for part in leaves(space_nest(observation_space)):
        if not isinstance(part, spaces.Box):
            continue
        if len(part.shape) not in (1, 3):
            oddities.append(f"The observation's shape, {part.shape}, is neither a vector's nor an image's.")
        elif len(part.shape) == 3 and (part.dtype != np.uint8 or part.low.any() or (part.high != 255).any()):
            oddities.append("The observation looks like an image, but is not uint8 from 0 to 255.")
        if len(part.shape) == 3 and min(part.shape[:2]) < _SMALLEST_IMAGE and part is observation_space:
            oddities.append(
                f"CnnPolicy needs images of at least {_SMALLEST_IMAGE}x{_SMALLEST_IMAGE}, with channels last."
            )
    if (
        isinstance(action_space, spaces.Box)
        and not ((action_space.low == -action_space.high) & (action_space.high <= 1)).all()
    ):
        oddities.append(
            "Actions are learnt best in a symmetric Box within -1 to 1, since policies start as a unit Gaussian."
        )
    return oddities
