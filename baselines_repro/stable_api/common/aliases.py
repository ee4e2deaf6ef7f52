"""Internal: a second name for an attribute, where releases of the originals disagreed on it."""

from typing import Any


def alias(name: str) -> Any:
    return property(lambda self: getattr(self, name), lambda self, value: setattr(self, name, value))
