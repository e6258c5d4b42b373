"""Runs a command in a process of its own, and measures it."""

import dataclasses
import os
import subprocess
import sys
import time

LAMBERT = [sys.executable, "-m", "trainer"]


@dataclasses.dataclass(frozen=True)
class Usage:
    """`lines` holds each line of output, with the second at which it came."""

    seconds: float
    gigabytes: float
    lines: list[tuple[float, str]]

    def when(self, start: str) -> float:
        """The time of the last line that starts so."""
        return max(second for second, line in self.lines if line.startswith(start))


def measure(*command: object, **environment: str) -> Usage:
    """The wall time from start to exit, and the peak resident memory of its largest process."""
    words, started = list(map(str, command)), time.perf_counter()
    # A child starts with its parent's peak, unless a small process stands between them.
    with subprocess.Popen(
        [sys.executable, "-S", "-c", _REPORT_PEAK, *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env={**os.environ, **environment},
    ) as process:
        lines = [(time.perf_counter() - started, line.rstrip()) for line in process.stdout]
    if process.returncode:
        sys.exit("\n".join([f"Failed: {' '.join(words)}", *(line for _, line in lines[-20:])]))
    seconds, kilobytes = lines.pop()
    return Usage(seconds, int(kilobytes) * 1024 / 1e9, lines)


_REPORT_PEAK = """
import os, sys
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(f"\\n{usage.ru_maxrss}")
sys.exit(bool(status))
"""
