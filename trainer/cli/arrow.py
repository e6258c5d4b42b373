"""Starts Arrow sooner, for the commands that should answer at once."""

import sys


class _NoPandas:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def skip_pandas() -> None:
    """Arrow's first call imports pandas if it can, which adds 0.3 s to a query.

    It only wants to recognize frames, which no command has, and it does not try a second time.
    """
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(finder)
