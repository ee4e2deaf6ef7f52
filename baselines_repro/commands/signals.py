"""What a scheduler or a person at a terminal asks of a run."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

# A scheduler signals every process, and mpirun passes its own copy on, so one request may come twice.
_SECONDS_FOR_AN_ECHO = 1.0


class Requests:
    """They are only noted, to be acted on between two updates."""

    def __init__(self) -> None:
        self.stop = 0  # the signal that asked
        self.checkpoint = False
        self._asked_at = 0.0
        self._usual: dict[int, Any] = {}

    def to_checkpoint(self) -> contextlib.AbstractContextManager[None]:
        return self._handling(["SIGUSR1"], lambda *_: setattr(self, "checkpoint", True))

    def to_stop(self) -> contextlib.AbstractContextManager[None]:
        """A second such signal acts as usual."""
        return self._handling(["SIGINT", "SIGTERM"], self._note_stop)

    def _note_stop(self, number: int, frame: object) -> None:
        if not self.stop:
            self.stop, self._asked_at = number, time.monotonic()
        elif time.monotonic() - self._asked_at > _SECONDS_FOR_AN_ECHO:
            signal.signal(number, self._usual[number])
            signal.raise_signal(number)

    @contextlib.contextmanager
    def _handling(self, names: list[str], handler: Callable[[int, object], object]) -> Iterator[None]:
        may_handle = threading.current_thread() is threading.main_thread()
        with contextlib.ExitStack() as undo:
            for number in signal.Signals:
                if may_handle and number.name in names:
                    self._usual[number] = signal.signal(number, handler)
                    undo.callback(signal.signal, number, self._usual[number])
            yield
