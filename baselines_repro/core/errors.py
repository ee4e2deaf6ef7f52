"""Errors that are the user's to fix, worded so that they can."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class UsageError(ValueError):
    """Bad input. The message names the cause and the way out; commands print it without a traceback."""


class MissingExtraError(UsageError, ImportError):
    """An optional dependency is not installed."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a misspelt one, or else lists them."""
    by_lower_case = {choice.lower(): choice for choice in known}
    if nearest := difflib.get_close_matches(name.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]}?"
    return f"Choose from {', '.join(sorted(by_lower_case.values()))}."


def missing_extra(extra: str, purpose: str) -> MissingExtraError:
    """The error for a `purpose` ("Writing a video") whose extra is not installed."""
    return MissingExtraError(
        f"{purpose} needs the '{extra}' extra. In the baselines-repro folder, run: pip install '.[{extra}]'"
    )


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module that one of our extras provides."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise missing_extra(extra, purpose) from error
