"""Tests the model of a table: on the user's own test table, or on the cells that it held out."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from trainer.config.options import flag, whole
from trainer.counting import npy, paging
from trainer.counting.cells import codes_of, in_whole_rows, make_cells, summed
from trainer.counting.progress import shown
from trainer.errors import InputError
from trainer.evaluation.overlap import without_overlap
from trainer.model.factorization import Factorization
from trainer.model.matching import cells_in, known_cells, positions_in, read_like
from trainer.model.probabilities import is_probabilistic, possible_cells
from trainer.model.record import Withheld
from trainer.model.summary import stored_metrics
from trainer.predict.coverage import BY_SIZE, Coverage, coverage, coverage_table
from trainer.predict.metrics import LEVEL, errors, has_sizes, log_probs
from trainer.predict.predictive import Predictive, tails
from trainer.predict.state import Calibration
from trainer.recommend.metrics import TOP, Hits, Wanted, cells_in_rows, most_judged, sample_rows
from trainer.recommend.order.stored import is_of_sequences
from trainer.recommend.ranking import Ranked, rank

# Progress is shown after so many rows.
_ROWS_A_STEP = 2000

logger = logging.getLogger(__name__)


def evaluate_table(
    model: Factorization,
    source: Any = None,
    top: int = TOP,
    level: float = LEVEL,
    *,
    next: bool = False,
    baselines: bool = False,
    repeats: bool = False,
    by_size: bool = False,
    rivals: Sequence[Factorization] = (),
    **options: Any,
) -> dict[str, Any]:
    """Tests a model, and gives its figures by name. See `Model.evaluate`.

    Args:
        source: the test table; by default, what training held out.
        top: the length of the lists that are judged.
        level: that of the intervals whose coverage is measured.
        next: whether the very next event is ranked. A model of sequences always does so, unless
            it is asked for the figures of its `--holdout`.
        baselines: whether to rank with simple methods too, and compare.
        repeats: whether a pair that training had can happen again, and is ranked too.
        by_size: whether to add the coverage by the size of the prediction.
        rivals: other models that get the same test, so that it must be new to them too.
        **options: how to read `source`.
    """
    tails(level)  # refuses a level that is out of range
    top = whole("--top", top, 1)
    kind = model.specification.kind
    if baselines:
        kind.require_counts("--baselines")

    if next or ranks_next(model, source):
        from trainer.evaluation.next_event.scoring import evaluate_next

        for name, is_given in {"--repeats": repeats, "--level": level != LEVEL}.items():
            if is_given:
                raise InputError(
                    f"{name} does not apply to a test of the next event. Leave it out."
                )
        metrics = evaluate_next(model, source, top, baselines, rivals, options)
        return metrics | {BY_SIZE: []} if by_size else metrics

    if source is not None:
        test = cells = _read_test(model, source, options, repeats, rivals)
    elif model.record and model.record.test is not None and model.record.tested is None:
        _refuse_without_table(list(options))
        test = model.record.test  # a log's later events
        cells = _judged_cells(model, test)
    else:
        is_changed = {"top": top != TOP, "level": level != LEVEL, "repeats": repeats}
        _refuse_without_table([*options, *(name for name in is_changed if is_changed[name])])
        return _stored_figures(model, baselines, by_size)

    metrics = _sizes(model, test) | _likelihood_figures(model, cells, level)
    if by_size:
        metrics[BY_SIZE] = _coverage_by_size(model, cells)
    if not kind.ranked:
        return metrics

    wanted = _wanted(model, cells, top, repeats)
    if len(wanted.rows):
        hits = _hits(model, wanted, repeats)
        metrics |= hits.means(top)
        if baselines:
            metrics |= _comparison(model, model.filled_cells(), wanted, hits, repeats)
    elif baselines:
        raise InputError("The test holds nothing that its rows have not had. Add --repeats.")
    return metrics


def ranks_next(model: Factorization, source: Any) -> bool:
    """Whether a model is tested on the next event without being told so."""
    return is_of_sequences(model) and (source is not None or not model.specification.holdout)


def tested_on(model: Factorization, later: Withheld) -> tuple[Factorization, dict[str, float]]:
    """The model with a log's later events as its stored test, and its figures on those."""
    assert model.record is not None
    rows = positions_in(model.rows, later.row_keys)
    columns = positions_in(model.columns, later.column_keys)
    test = paging.joined(
        summed(make_cells(rows[events["row"]], columns[events["column"]], events["value"]))
        for events in in_whole_rows(later.events)
    )
    model = model.with_parts(dataclasses.replace(model.record, test=test))
    cells = _judged_cells(model, test)
    metrics = _sizes(model, test) | _likelihood_figures(model, cells, LEVEL)
    for suffix, repeats in (("", False), ("_with_repeats", True)):
        wanted = _wanted(model, cells, TOP, repeats)
        if len(wanted.rows):
            means = _hits(model, wanted, repeats).means(TOP)
            metrics |= {name + suffix: mean for name, mean in means.items()}
    return model.with_state(Calibration, coverage=_coverage_by_size(model, cells)), metrics


def _read_test(
    model: Factorization,
    source: Any,
    options: dict[str, Any],
    repeats: bool,
    rivals: Sequence[Factorization],
) -> np.ndarray:
    """The cells of a test table, without what the model or one of its rivals was trained on."""
    table = read_like(model, source, options)
    if not len(known_cells(model, cells_in(model, table))):
        raise InputError(
            "No cell of the test table has a row and a column of the model. "
            "Are its columns in the same order? --columns picks them."
        )
    cells = cells_in(model, without_overlap(table, [model, *rivals], repeats))
    unknown = len(cells) - len(known_cells(model, cells))
    if unknown:
        logger.warning("%d of %d test cells have a key that the model lacks.", unknown, len(cells))
    return cells


def _judged_cells(model: Factorization, test: np.ndarray) -> np.ndarray:
    """A log's stored test or, if scoring it would take long, the cells of some of its rows."""
    rows = np.unique(np.concatenate([np.unique(cells["row"]) for cells in npy.in_parts(test)]))
    rows = rows[rows < len(model.rows)]
    judged = sample_rows(rows, most_judged(len(model.columns)))
    if len(judged) == len(rows):
        return test
    sizes = f"{len(judged):,}", f"{len(rows):,}"
    logger.info("The figures are those of a random %s of the test's %s rows.", *sizes)
    return cells_in_rows(npy.in_parts(test), judged)


def _sizes(model: Factorization, test: np.ndarray) -> dict[str, float]:
    known_count = sum(len(known_cells(model, cells)) for cells in npy.in_parts(test))
    return {"cells": len(test), "known_cells": known_count}


def _has_sizes_to_test(model: Factorization, cells: np.ndarray) -> bool:
    specification = model.specification
    return is_probabilistic(specification) and has_sizes(specification.kind, cells)


def _likelihood_figures(model: Factorization, cells: np.ndarray, level: float) -> dict[str, float]:
    known = known_cells(model, cells)
    metrics: dict[str, float] = {}
    if _has_sizes_to_test(model, known):
        predictive = Predictive(model)
        possible = possible_cells(model.specification, known, "the log-likelihood")
        if len(possible) < len(known):
            metrics["impossible_cells"] = len(known) - len(possible)
        label = "filled_log_likelihood" if predictive.kind.absent_is_zero else "log_likelihood"
        if len(possible):
            metrics[label] = float(log_probs(predictive, possible).mean())
        metrics["coverage"] = coverage(predictive, known, level)
        metrics |= errors(predictive, known)
    return metrics


def _coverage_by_size(model: Factorization, cells: np.ndarray) -> Coverage:
    known = known_cells(model, cells)
    if _has_sizes_to_test(model, known):
        return coverage_table(Predictive(model), known)
    return []


def _wanted(model: Factorization, cells: np.ndarray, top: int, repeats: bool) -> Wanted:
    rows = np.unique(cells["row"])
    had = None if repeats else model.filled_cells(rows[rows < len(model.rows)])
    return Wanted.of(cells, had, model.shape, top)


def _hits(model: Factorization, wanted: Wanted, repeats: bool) -> Hits:
    seen = None if repeats else model.seen
    batches = np.split(wanted.rows, range(_ROWS_A_STEP, len(wanted.rows), _ROWS_A_STEP))
    lists = (
        ranked
        for rows in shown(batches, "Ranking for the test", len(batches))
        for ranked in rank(model, rows, wanted.top, seen)
    )
    return wanted.hits(lists)


def _comparison(
    model: Factorization, training: np.ndarray, wanted: Wanted, hits: Hits, repeats: bool
) -> dict[str, Any]:
    from trainer.evaluation.baselines.comparison import compare  # SciPy is slow to import

    return compare(model, training, wanted, hits, repeats)


def _stored_figures(model: Factorization, baselines: bool, by_size: bool) -> dict[str, Any]:
    """The figures that training measured on a random hold-out."""
    metrics: dict[str, Any] = dict(stored_metrics(model, model.label))
    if baselines:
        metrics |= _stored_comparison(model)
    if by_size:
        metrics[BY_SIZE] = model.specification.state[Calibration].coverage
    return metrics


def _stored_comparison(model: Factorization) -> dict[str, Any]:
    """The baselines beside the stored lists, which are of a second model without the hold-out."""
    record = model.record
    if not record or record.test is None or record.tested is None:
        raise InputError(f"{model.label} did not keep its test. Name a test table, or train again.")
    cells = model.filled_cells()
    training = cells[~np.isin(codes_of(cells), codes_of(record.test))]

    rows, columns, ranks = record.tested["row"], record.tested["column"], record.tested["value"]
    wanted = Wanted.of(record.test, None, model.shape, TOP)
    wanted = dataclasses.replace(wanted, rows=np.unique(rows))
    hits = wanted.hits([Ranked(rows, columns, ranks, scores=-ranks)])
    return hits.means(TOP) | _comparison(model, training, wanted, hits, repeats=False)


def _refuse_without_table(options: list[str]) -> None:
    if options:
        given = flag(options[0])
        raise InputError(f"{given} does not apply to stored held-out figures. Leave it out.")
