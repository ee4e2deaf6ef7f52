"""What a command, or a `with` block, tells the code that runs inside a `learn` whose signature is fixed."""

import contextlib
import contextvars
import dataclasses
from collections.abc import Iterator
from typing import Any


@dataclasses.dataclass(frozen=True)
class RunContext:
    alone: bool = False  # Whether this rank seeds, logs and trains as if it were the only one.
    must_learn: bool = False  # Whether a run that is too short for one update is refused.
    # Updates are planned for this load, if given. The plans round differently, so a resumed run keeps its first one.
    ranks_per_core: float = 0.0
    hooks: tuple[Any, ...] | None = None  # More hooks for the loop. With None, those offered to threads apply.
    network: dict[str, Any] | None = None  # The name and settings of the network that is being built.


_current = contextvars.ContextVar("run_context", default=RunContext())  # noqa: B039 (it is frozen)
current = _current.get


@contextlib.contextmanager
def using(**changes: Any) -> Iterator[None]:
    """Inside, these fields of the current RunContext are changed."""
    token = _current.set(dataclasses.replace(current(), **changes))
    try:
        yield
    finally:
        _current.reset(token)
