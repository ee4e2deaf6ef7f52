"""Requests to worker processes and their replies, kept in step whenever the user interrupts."""

import contextlib
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from multiprocessing.connection import Connection

from baselines_repro.core.errors import UsageError


@contextlib.contextmanager
def _holding_interrupts() -> Iterator[None]:
    """Ctrl-C takes effect when the block is over. Only the main thread is ever interrupted."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    held: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            signal.raise_signal(signal.SIGINT)


class Pipes:
    """A worker answers each request once. Waiting for it can be interrupted, but passing a message cannot."""

    def __init__(self, connections: Sequence[Connection]) -> None:
        self._connections = connections
        self._unanswered = list(range(len(connections)))  # Each speaks first, to say that it has started.
        self._is_torn = False

    def send(self, requests: Mapping[int, bytes]) -> None:
        """By worker. The replies that an interrupt left unread are dropped first."""
        if self._unanswered:
            self.receive()
        with self._passing():
            for worker, request in requests.items():
                with contextlib.suppress(ConnectionError):  # A worker that has died is found when its reply is due.
                    self._connections[worker].send_bytes(request)
            self._unanswered = list(requests)

    def receive(self) -> dict[int, bytes | None]:
        """The replies to the last requests, with None for a worker that has died."""
        replies: dict[int, bytes | None] = dict.fromkeys(self._unanswered)
        for worker in () if self._is_torn else replies:
            with contextlib.suppress(ConnectionError):
                self._connections[worker].poll(None)
        with self._passing():
            for worker in replies:
                with contextlib.suppress(EOFError, ConnectionError):
                    replies[worker] = self._connections[worker].recv_bytes()
            self._unanswered = []
        return replies

    @contextlib.contextmanager
    def _passing(self) -> Iterator[None]:
        if self._is_torn:  # As by the handler of an alarm.
            raise UsageError("An exception cut short a message to or from a worker. Make a new vector environment.")
        with _holding_interrupts():
            self._is_torn = True
            yield
            self._is_torn = False
