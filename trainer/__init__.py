"""Embeddings by Lambert Matrix Factorization: count, train, export, query."""

import importlib
from typing import TYPE_CHECKING, Any

from trainer.backend import require_tensorflow
from trainer.errors import InputError, TrainingError

if TYPE_CHECKING:
    from trainer.api.counts import Counts, count_table, count_text, count_tokens, load_counts
    from trainer.api.factorizer import MatrixFactorization
    from trainer.api.model import load, train, update

__all__ = [
    "Counts",
    "InputError",
    "MatrixFactorization",
    "TrainingError",
    "count_table",
    "count_text",
    "count_tokens",
    "load",
    "load_counts",
    "train",
    "update",
]

# A name is imported on first use, so that queries do not wait for TensorFlow.
_HOMES = {"MatrixFactorization": "factorizer", "load": "model", "train": "model", "update": "model"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "MatrixFactorization":
        require_tensorflow()
    return getattr(importlib.import_module(f"{__name__}.api.{_HOMES.get(name, 'counts')}"), name)


def __dir__() -> list[str]:
    return __all__
