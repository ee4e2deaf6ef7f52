"""The logger, and the readers of monitors, under Stable Baselines' names. The state is Baselines' logger's."""

import tempfile
from abc import ABC
from collections.abc import Sequence
from typing import Any

from baselines_repro import logger
from baselines_repro.legacy.openai import logs
from baselines_repro.legacy.stable.renaming import renamed

__all__ = [
    "Logger",
    "ProfileKV",
    "ScopedConfigure",
    "TensorBoardOutputFormat",
    "logkvs",
    "make_output_format",
    "profile",
    "summary_val",
    "valid_float_value",
]

logkvs = renamed(logger.logkvs, "key_values")
profile = renamed(logger.profile, "name")
make_output_format = renamed(logger.make_output_format, "_format")
ProfileKV = renamed(logger.profile_kv, "name")
load_results, get_monitor_files = renamed(logs.load_results, "path"), renamed(logs.get_monitor_files, "path")


class _SharesLoggers(type):
    """Scripts read and assign these two on the class, and there must be only one of each."""

    CURRENT = property(lambda _: logger.get_current(), lambda _, own: setattr(logger.Logger, "CURRENT", own))
    DEFAULT = property(lambda _: logger.Logger.DEFAULT, lambda _, own: setattr(logger.Logger, "DEFAULT", own))


class Logger(logger.Logger, metaclass=_SharesLoggers):
    __init__ = renamed(logger.Logger.__init__, "self folder")


class TensorBoardOutputFormat(logger.TensorBoardOutputFormat, ABC):
    __init__ = renamed(logger.TensorBoardOutputFormat.__init__, "self folder")

    @classmethod
    def __subclasshook__(cls, other: type) -> Any:
        """Scripts pick out by its class the one that `configure` made."""
        return (cls is TensorBoardOutputFormat and logger.TensorBoardOutputFormat in other.__mro__) or NotImplemented


class ScopedConfigure:
    """`configure` for as long as it is entered."""

    def __init__(self, folder: str | None = None, format_strs: Sequence[str] | None = None) -> None:
        self.dir, self.format_strs = folder, format_strs

    def __enter__(self) -> None:
        self._scope = logger.scoped_configure(self.dir, self.format_strs)
        self._scope.__enter__()

    def __exit__(self, *exception: Any) -> None:
        self._scope.__exit__(*exception)


def summary_val(key: str, value: float) -> Any:
    import tensorflow.compat.v1 as tf

    return tf.Summary.Value(tag=key, simple_value=float(value))


def valid_float_value(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def _demo() -> None:
    """Show a line of text and a table in each of the default formats, in a folder that is then removed."""
    with tempfile.TemporaryDirectory() as folder, ScopedConfigure(folder):
        logger.info("The score is the mean of 1 and 2.")
        for score in (1, 2):
            logger.logkv_mean("score", score)
        logger.dumpkvs()
