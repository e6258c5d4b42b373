"""Tells glibc's allocator when to keep freed memory, and when to give it back."""

import ctypes
import os
import platform

_libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def reuse_memory() -> None:
    """From now on, what any thread frees serves the next request: fresh pages are slow to get."""
    if _libc:
        _libc.mallopt(_MMAP_THRESHOLD, 2**25)
        _libc.mallopt(_TRIM_THRESHOLD, 2**27)
        _libc.mallopt(_ARENA_MAX, max(1, len(os.sched_getaffinity(0)) // 2))


def release_memory() -> None:
    """Give back what one stage has freed, before the next takes more."""
    if _libc:
        _libc.malloc_trim(0)
