"""Results as JSON that any parser reads."""

import json
import math
from collections.abc import Mapping
from typing import Any


def as_json(result: Any, indent: int | None = 2) -> str:
    """Strict JSON: NumPy's types become Python's, and NaN and infinity become null."""
    return json.dumps(plain(result), indent=indent, allow_nan=False)


def plain(value: Any) -> Any:
    """A copy made of Python's own types, with `None` for a number that is not finite."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
