"""Embeddings by Lambert Matrix Factorization: count, train, export, query."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trainer.counting.counts import Counts, load_counts
    from trainer.counting.tables import count_table
    from trainer.counting.text import count_text, count_tokens
    from trainer.errors import InputError, TrainingError
    from trainer.jobs.run import train
    from trainer.saved.model import load
    from trainer.training.model import MatrixFactorization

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
]

# A name is imported on first use, so that queries do not wait for TensorFlow.
_HOMES = {
    "Counts": "counting.counts",
    "InputError": "errors",
    "MatrixFactorization": "training.model",
    "TrainingError": "errors",
    "count_table": "counting.tables",
    "count_text": "counting.text",
    "count_tokens": "counting.text",
    "load": "saved.model",
    "load_counts": "counting.counts",
    "train": "jobs.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
