"""Tests the model of a table on the user's own test table."""

import logging
from typing import Any

import numpy as np

from trainer.errors import InputError
from trainer.evaluate.metrics import coverage, log_probs, ranking_metrics
from trainer.model.factorization import as_lists
from trainer.options import whole
from trainer.query.matching import cells_in, read_like
from trainer.query.model import StoredModel
from trainer.query.predictive import Predictive, is_probabilistic, tails

logger = logging.getLogger(__name__)


def evaluate_table(
    model: StoredModel, source: Any, top: int = 10, level: float = 0.9, **options: Any
) -> dict[str, float]:
    """Figures by name. See `Model.evaluate`."""
    tails(level)
    top = whole("--top", top, 1)
    cells = cells_in(model, read_like(model, source, options))
    known = cells[(cells["row"] >= 0) & (cells["column"] >= 0)]
    if not len(known):
        raise InputError(
            "No cell of the test table has a row and a column of the model. "
            "Are its columns in the same order? --columns picks them."
        )
    if unknown := len(cells) - len(known):
        logger.warning("%d of %d test cells have a key that the model lacks.", unknown, len(cells))
    metrics: dict[str, float] = {"cells": len(cells), "known_cells": len(known)}
    kind = model.specification.kind
    if is_probabilistic(model.specification):
        predictive = Predictive(model)
        predictive.check_values(known["value"])
        label = "filled_log_likelihood" if kind.absent_is_zero else "log_likelihood"
        metrics[label] = float(log_probs(predictive, known).mean())
        metrics["coverage"] = coverage(predictive, known, level)
    if kind.ranked:
        metrics |= _ranking(model, cells[cells["row"] >= 0], top)
    return metrics


def _ranking(model: StoredModel, cells: np.ndarray, top: int) -> dict[str, float]:
    assert model.seen is not None
    width = np.int64(len(model.columns) + 1)
    owners = np.repeat(np.arange(len(model.rows)), np.diff(model.seen[0]))
    old = np.isin(cells["row"] * width + cells["column"], owners * width + model.seen[1])
    if old.any():
        logger.warning(
            "%d of the test cells are in the training table too. They flatter the likelihood, "
            "and the ranking leaves them out.",
            old.sum(),
        )
    if old.all():
        return {}
    wanted = as_lists(cells["row"][~old], cells["column"][~old], len(model.rows))
    queries = np.flatnonzero(np.diff(wanted[0]))
    return ranking_metrics(model, model.seen, wanted, queries, top)
