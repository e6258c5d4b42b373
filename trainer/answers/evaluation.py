"""Tests the model of a table on the user's own test table."""

import logging
from typing import Any

import numpy as np

from trainer.answers.figures import coverage, log_probs
from trainer.answers.matching import cells_in, read_like
from trainer.answers.predictive import Predictive, is_probabilistic, tails
from trainer.answers.ranking import as_lists, ranking_figures
from trainer.errors import InputError
from trainer.saved.model import Model

logger = logging.getLogger(__name__)


def evaluate_table(
    model: Model, source: Any, top: int = 10, level: float = 0.9, **options: Any
) -> dict[str, float]:
    """Figures by name. See `Model.evaluate`."""
    tails(level)
    cells = cells_in(model, read_like(model, source, options))
    known = cells[(cells["row"] >= 0) & (cells["column"] >= 0)]
    if not len(known):
        raise InputError(
            "No cell of the test table has a row and a column of the model. "
            "Are its columns in the same order? --columns picks them."
        )
    if unknown := len(cells) - len(known):
        logger.warning("%d of %d test cells have a key that the model lacks.", unknown, len(cells))
    figures: dict[str, float] = {"cells": len(cells), "known_cells": len(known)}
    name, kind = model.description["model"], model.description["kind"]
    if is_probabilistic(name, kind):
        predictive = Predictive(model)
        predictive.check_values(known["value"])
        label = "log_likelihood" if kind == "real" else "filled_log_likelihood"
        figures[label] = float(log_probs(predictive, known).mean())
        figures["coverage"] = coverage(predictive, known, level)
    if kind != "real":
        figures |= _ranking(model, cells[cells["row"] >= 0], top)
    return figures


def _ranking(model: Model, cells: np.ndarray, top: int) -> dict[str, float]:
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
    return ranking_figures(model.rows, model.columns, model.seen, wanted, queries, top)
