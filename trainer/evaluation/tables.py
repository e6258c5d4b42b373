"""Tests the model of a table: on the user's own test table, or on the cells that it held out."""

import dataclasses
import logging
from collections.abc import Iterable
from typing import Any

import numpy as np

from trainer.config.options import flag, whole
from trainer.counting.cells import codes_of
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.matching import cells_in, read_like
from trainer.model.probabilities import is_probabilistic
from trainer.model.summary import stored_metrics
from trainer.predict.coverage import BY_SIZE, Coverage, coverage, coverage_table
from trainer.predict.curves import Calibration
from trainer.predict.metrics import LEVEL, errors, log_probs
from trainer.predict.predictive import Predictive, tails
from trainer.reading.table import Table
from trainer.reading.times import show_time
from trainer.recommend.metrics import TOP, Wanted
from trainer.recommend.ranking import Ranked, rank
from trainer.recommend.signals.blend import blend_of

logger = logging.getLogger(__name__)


def evaluate_table(
    model: Factorization,
    source: Any = None,
    top: int = TOP,
    level: float = LEVEL,
    *,
    baselines: bool = False,
    repeats: bool = False,
    by_size: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Figures by name. See `Model.evaluate`."""
    tails(level)
    top, kind = whole("--top", top, 1), model.specification.kind
    if (baselines or repeats) and not kind.ranked:
        name = "--baselines" if baselines else "--repeats"
        raise InputError(f"{name} needs the model of a table of counts, not of {kind.label}.")
    if source is not None:
        cells = _read(model, source, options, repeats)
    elif model.record and model.record.test is not None and model.record.tested is None:
        _refuse_without_table(options)
        cells = model.record.test
    else:
        changed = {"top": top != TOP, "level": level != LEVEL, "repeats": repeats}
        _refuse_without_table([*options, *(name for name, x in changed.items() if x)])
        stored = {BY_SIZE: model.specification.state[Calibration].coverage} if by_size else {}
        return _stored(model, baselines) | stored
    metrics: dict[str, Any] = _likelihood(model, cells, level)
    if by_size:
        metrics[BY_SIZE] = _by_size(model, cells)
    if kind.ranked:
        seen = model.filled_cells()
        wanted = Wanted.of(cells, None if repeats else seen, model.shape, top)
        if len(wanted.rows):
            lists = rank(model, wanted.rows, top, None if repeats else model.seen)
            return metrics | _ranking(model, seen, wanted, lists, baselines, repeats)
        if baselines:
            raise InputError("The test holds nothing that its rows have not had. Add --repeats.")
    return metrics


def tested_on(model: Factorization, later: Table) -> tuple[Factorization, dict[str, float]]:
    """The model with a log's later events as its stored test, and its figures on those."""
    assert model.record is not None
    cells = cells_in(model, later)
    model = dataclasses.replace(model, record=dataclasses.replace(model.record, test=cells))
    model, metrics = (
        model.with_state(Calibration, coverage=_by_size(model, cells)),
        _likelihood(model, cells, LEVEL),
    )
    for suffix, seen in (("", model.seen), ("_with_repeats", None)):
        wanted = Wanted.of(cells, seen and model.filled_cells(), model.shape, TOP)
        if len(wanted.rows):
            means = wanted.hits(rank(model, wanted.rows, TOP, seen)).means(TOP)
            metrics |= {name + suffix: x for name, x in means.items()}
    return model, metrics


def _read(model: Factorization, source: Any, options: dict[str, Any], repeats: bool) -> np.ndarray:
    table = read_like(model, source, options)
    cells = cells_in(model, table)
    if not len(known := _known(model, cells)):
        raise InputError(
            "No cell of the test table has a row and a column of the model. "
            "Are its columns in the same order? --columns picks them."
        )
    if unknown := len(cells) - len(known):
        logger.warning("%d of %d test cells have a key that the model lacks.", unknown, len(cells))
    now = blend_of(model).now
    if now is not None and table.times is not None:
        if early := int((table.times < now).sum()):
            message = "%d of the test's events are before the model's last, at %s. They flatter it."
            logger.warning(message, early, show_time(now))
    elif model.specification.kind.ranked:
        old = np.isin(codes_of(known), codes_of(model.filled_cells())).sum()
        if old:
            logger.warning(
                "%d of the test cells are in the training table too. They flatter the likelihood, "
                "%s.",
                old,
                "and the ranking unless they came later"
                if repeats
                else "and the ranking leaves them out",
            )
    return cells


def _known(model: Factorization, cells: np.ndarray) -> np.ndarray:
    return cells[(cells["row"] < len(model.rows)) & (cells["column"] < len(model.columns))]


def _likelihood(model: Factorization, cells: np.ndarray, level: float) -> dict[str, float]:
    known = _known(model, cells)
    metrics: dict[str, float] = {"cells": len(cells), "known_cells": len(known)}
    if len(known) and is_probabilistic(model.specification):
        predictive = Predictive(model)
        predictive.check_values(known["value"])
        label = "filled_log_likelihood" if predictive.kind.absent_is_zero else "log_likelihood"
        metrics[label] = float(log_probs(predictive, known).mean())
        metrics["coverage"] = coverage(predictive, known, level)
        metrics |= errors(predictive, known)
    return metrics


def _by_size(model: Factorization, cells: np.ndarray) -> Coverage:
    if len(known := _known(model, cells)) and is_probabilistic(model.specification):
        return coverage_table(Predictive(model), known)
    return []


def _ranking(
    model: Factorization,
    training: np.ndarray,
    wanted: Wanted,
    lists: Iterable[Ranked],
    baselines: bool,
    repeats: bool,
) -> dict[str, Any]:
    hits = wanted.hits(lists)
    if not baselines:
        return hits.means(wanted.top)
    from trainer.evaluation.baselines.comparison import compare  # SciPy is slow to import

    return hits.means(wanted.top) | compare(model, training, wanted, hits, repeats)


def _stored(model: Factorization, baselines: bool) -> dict[str, Any]:
    """Of a random hold-out, whose ranking was that of a second model."""
    metrics, record = stored_metrics(model, model.path), model.record
    if not baselines:
        return metrics
    if not record or record.test is None or record.tested is None:
        raise InputError(f"{model.path} did not keep its test. Name a test table, or train again.")
    cells, first = model.filled_cells(), record.tested
    training = cells[~np.isin(codes_of(cells), codes_of(record.test))]
    wanted = Wanted.of(record.test, None, model.shape, TOP)
    wanted = dataclasses.replace(wanted, rows=np.unique(first["row"]))
    lists = [Ranked(first["row"], first["column"], first["value"], first["value"])]
    return metrics | _ranking(model, training, wanted, lists, baselines, repeats=False)


def _refuse_without_table(names: Iterable[str]) -> None:
    for name in names:
        raise InputError(f"{flag(name)} does not apply to stored held-out figures. Leave it out.")
