"""A run too short for one update: `learn` then just builds the model, as the originals' did, and `run` refuses it."""

import contextlib
import contextvars
from collections.abc import Iterator

from baselines_repro.core.errors import UsageError

_ROLLOUT = "--nsteps x --num_env"
_must_learn = contextvars.ContextVar("must_learn", default=False)


@contextlib.contextmanager
def refusing_short_runs() -> Iterator[None]:
    token = _must_learn.set(True)
    try:
        yield
    finally:
        _must_learn.reset(token)


def check_long_enough(steps: float, steps_in_one: int, made_of: str = _ROLLOUT) -> None:
    """`made_of` says which flags decide `steps_in_one`."""
    if 0 < steps < steps_in_one and _must_learn.get():
        raise UsageError(
            f"--num_timesteps {steps:.0f} is less than one update, which takes {steps_in_one} steps ({made_of}). "
            "Give at least that many, or 0 to save the policy untrained."
        )


def whole_updates(steps: float, steps_in_one: int, made_of: str = _ROLLOUT) -> int:
    check_long_enough(steps, steps_in_one, made_of)
    return int(steps) // steps_in_one
