"""Holds Ctrl-C and SIGTERM back, so that a run can save first."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any

# A launcher may pass on a signal that the terminal has just delivered too.
_ECHO_SECONDS = 1.0


class Interruption:
    """Notes a request to stop. A second Ctrl-C stops at once."""

    def __init__(self) -> None:
        self._since = math.inf

    @property
    def requested(self) -> bool:
        return self._since < math.inf

    def note(self, number: int, frame: Any) -> None:
        if number == signal.SIGINT and time.monotonic() - self._since > _ECHO_SECONDS:
            raise KeyboardInterrupt("Stopped without saving. Any earlier checkpoint is whole.")
        self._since = min(self._since, time.monotonic())


@contextlib.contextmanager
def holding_signals() -> Iterator[Interruption]:
    """Python gives signals to the main thread alone, so elsewhere this holds nothing."""
    interruption = Interruption()
    main = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, signal.SIGTERM] if main else []
    previous = {number: signal.signal(number, interruption.note) for number in numbers}
    try:
        yield interruption
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)
