"""Starts Arrow sooner, for the commands that should answer at once."""

import sys


def skip_pandas() -> None:
    """Arrow's first call imports pandas, which takes as long as all the rest of a query.

    It only wants to recognize frames, which no command has, and it remembers if the import fails.
    """
    if "pandas" not in sys.modules:
        import pyarrow as pa

        sys.modules["pandas"] = None  # type: ignore[assignment]
        try:
            pa.array([])
        finally:
            del sys.modules["pandas"]
