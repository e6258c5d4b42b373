"""Embeddings by Lambert Matrix Factorization: count, train, export, query.

Each name is imported on its first use, so that a query does not wait for TensorFlow.
"""

import importlib
import logging
from typing import TYPE_CHECKING, Any

from trainer.backend import require_tensorflow
from trainer.errors import InputError, TrainingError
from trainer.redaction import RedactingHandler

if TYPE_CHECKING:
    from trainer import evaluation, explorer, exports
    from trainer.counting.counts import Counts, load_counts
    from trainer.counting.tables import count_table
    from trainer.counting.text.corpus import count_text, count_tokens
    from trainer.fit.model import MatrixFactorization
    from trainer.jobs.training import train
    from trainer.jobs.updating import update
    from trainer.queries import Model, load
    from trainer.server import serve

__all__ = [
    "Counts",
    "InputError",
    "MatrixFactorization",
    "Model",
    "TrainingError",
    "count_table",
    "count_text",
    "count_tokens",
    "evaluation",
    "explorer",
    "exports",
    "load",
    "load_counts",
    "serve",
    "train",
    "update",
]

logging.getLogger(__name__).addHandler(RedactingHandler())

_PACKAGES = ("evaluation", "explorer", "exports")
_MODULES = {
    "Counts": "counting.counts",
    "MatrixFactorization": "fit.model",
    "Model": "queries",
    "count_table": "counting.tables",
    "count_text": "counting.text.corpus",
    "count_tokens": "counting.text.corpus",
    "load": "queries",
    "load_counts": "counting.counts",
    "serve": "server",
    "train": "jobs.training",
    "update": "jobs.updating",
}


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "MatrixFactorization":
        require_tensorflow()
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
