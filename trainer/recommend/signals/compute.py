"""Computes the signals of a trained model, and stores them in it."""

import collections
import dataclasses
import functools

import numpy as np

from trainer.counting import npy, paging
from trainer.counting.cells import end_of
from trainer.counting.progress import shown
from trainer.model.factorization import Factorization
from trainer.recommend.catalogue.features import unit_rows
from trainer.recommend.signals.blend import Blend, with_blend
from trainer.recommend.signals.links import as_links, kinship, neighbours
from trainer.recommend.signals.past import faded, log_shares, summarize_past, time_step_of
from trainer.recommend.signals.stored import Links, StoredLinks, StoredPast


def find_links(model: Factorization) -> dict[str, Links]:
    """Every kind of link that the model's data allows, before `Blend.reach` scales them."""
    links = {"neighbours": neighbours(model)}
    if model.columns.features:
        has_cells = model.columns.frequencies > 0
        links["kinship"] = as_links(kinship(unit_rows(model.columns.features), has_cells))
    return links


def with_signals(model: Factorization, blend: Blend, links: dict[str, Links]) -> Factorization:
    """The model with this blend, and with all the signals that the blend weighs.

    Args:
        links: the result of `find_links`, which is slow and does not depend on the blend.
    """
    assert model.record is not None
    events = model.record.events
    if events is not None and blend.trend_half_life:
        now = max(end_of(part["time"]) for part in npy.in_parts(events))
        blend = dataclasses.replace(blend, now=now, time_step=time_step_of(blend))

    of_cells, of_rows = _past_signals(model, events, blend)
    has_cells = model.rows.frequencies > 0
    for signal in of_rows.values():  # the weights were fitted to rows that have cells
        signal[~has_cells] = np.median(signal[has_cells])
    rows = dataclasses.replace(model.rows, extras=model.rows.extras | of_rows)

    of_columns = _column_signals(model, events, blend)
    columns = dataclasses.replace(model.columns, extras=model.columns.extras | of_columns)

    scaled = {}
    for kind, reach in blend.reach.items():
        scale = functools.partial(np.multiply, np.float32(reach))
        scaled[kind] = links[kind]._replace(weights=paging.transformed(scale, links[kind].weights))
    model = with_blend(model, blend).with_parts(StoredPast(of_cells), StoredLinks(scaled))
    return dataclasses.replace(model, rows=rows, columns=columns)


def _past_signals(
    model: Factorization, events: np.ndarray | None, blend: Blend
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """`summarize_past` of all the model's rows, some at a time."""
    assert model.seen is not None
    starts = model.seen[0]  # of each row's cells or, in a log, of its events
    if events is not None:
        starts = np.append(0, np.cumsum(paging.bincount(events["row"], len(model.rows))))
    of_cells: dict[str, paging.ArrayBuilder] = collections.defaultdict(paging.ArrayBuilder)
    of_rows: dict[str, list[np.ndarray]] = collections.defaultdict(list)
    ranges = paging.row_ranges(starts)
    for rows in shown(ranges, "Summing up each row's past", len(ranges)):
        cells = model.filled_cells(np.arange(rows.start, rows.stop))
        cells["row"] -= rows.start
        their_events = None if events is None else events[starts[rows.start] : starts[rows.stop]]
        by_cell, by_row = summarize_past(cells, their_events, rows.stop - rows.start, blend)
        for name, array in by_cell.items():
            of_cells[name].append(array)
        for name, array in by_row.items():
            of_rows[name].append(array)
        if events is not None:
            paging.release_if_large(events)
    return (
        {name: builder.build() for name, builder in of_cells.items()},
        {name: np.concatenate(arrays) for name, arrays in of_rows.items()},
    )


def _column_signals(
    model: Factorization, events: np.ndarray | None, blend: Blend
) -> dict[str, np.ndarray]:
    columns = model.columns
    popularity = log_shares(columns.frequencies)
    signals = {"popularity": popularity, "demand": popularity}
    if events is not None and blend.trend_half_life:
        recent_sales, sales = np.zeros((2, len(columns)))
        for part in npy.in_parts(events):
            shares_left = faded(part, blend, blend.trend_half_life)
            recent_sales += np.bincount(part["column"], shares_left, len(columns))
            sales += np.bincount(part["column"], minlength=len(columns))
        signals["demand"] = log_shares(recent_sales)
        signals["sales"] = log_shares(sales)
    if columns.features:
        signals["new"] = (columns.frequencies == 0).astype(np.float32)
    return signals
