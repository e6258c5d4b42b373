"""Holds Ctrl-C, SIGTERM and SIGHUP back, so that a run can save first."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

# A launcher may pass on a signal that the terminal has just delivered too.
_ECHO_SECONDS = 1.0


class Abandoned(KeyboardInterrupt):
    """The user will not wait for anything to be saved."""


class Interruption:
    """Notes a request to stop. A second Ctrl-C stops at once."""

    def __init__(self) -> None:
        self._requested_at = math.inf

    @property
    def requested(self) -> bool:
        """Whether a signal has come."""
        return self._requested_at < math.inf

    def note(self, number: int, frame: Any) -> None:
        """The signal handler."""
        if number == signal.SIGINT and time.monotonic() - self._requested_at > _ECHO_SECONDS:
            raise Abandoned("Stopped without saving. Any earlier checkpoint is whole.")
        self._requested_at = min(self._requested_at, time.monotonic())


@contextlib.contextmanager
def holding_signals() -> Iterator[Interruption]:
    """Notes the signals to stop, in place of acting on them."""
    interruption = Interruption()
    with handling_stops(interruption.note, signal.SIGINT):
        yield interruption


@contextlib.contextmanager
def handling_stops(handler: Callable[[int, Any], Any], *more: int) -> Iterator[None]:
    """Gives `handler` SIGTERM, `more` signals, and SIGHUP unless `nohup` has it ignored.

    Python gives signals to the main thread alone, so elsewhere this does nothing.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    numbers = [signal.SIGTERM, *more]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier or signal.SIG_DFL)
