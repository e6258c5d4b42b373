"""The decorator of every compiled loop."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _OptionalCache(FunctionCache):
    """A full disk, or another user's cache, costs only the time to compile."""

    def _guard_against_spurious_io_errors(self) -> contextlib.suppress:
        return contextlib.suppress(OSError)


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit` without the GIL, cached if possible: `@compiled`, `@compiled(fastmath=True)`."""
    if function is None:
        return functools.partial(compiled, **options)
    loop = numba.njit(**{"nogil": True, **options})(function)
    with contextlib.suppress(RuntimeError):  # neither the install nor the home can be written
        loop._cache = _OptionalCache(function)
    return loop
