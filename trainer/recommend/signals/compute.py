"""Computes the signals of a trained model, and stores them in it."""

import dataclasses

import numpy as np

from trainer.counting.cells import end_of
from trainer.model.factorization import Factorization
from trainer.recommend.catalogue.features import unit_rows
from trainer.recommend.signals.blend import Blend, with_blend
from trainer.recommend.signals.links import kinship, neighbours
from trainer.recommend.signals.past import faded, log_shares, summarize_past, time_step_of
from trainer.recommend.signals.stored import Links, StoredLinks, StoredPast


def find_links(model: Factorization) -> dict[str, Links]:
    """Every kind of link that the model's data allows, before `Blend.reach` scales them."""
    links = {"neighbours": neighbours(model)}
    if model.columns.features:
        has_cells = model.columns.frequencies > 0
        links["kinship"] = kinship(unit_rows(model.columns.features), has_cells)
    return links


def with_signals(model: Factorization, blend: Blend, links: dict[str, Links]) -> Factorization:
    """The model with this blend, and with all the signals that the blend weighs.

    Args:
        links: the result of `find_links`, which is slow and does not depend on the blend.
    """
    assert model.record is not None
    events = model.record.events
    if events is not None and blend.trend_half_life:
        blend = dataclasses.replace(
            blend, now=end_of(events["time"]), time_step=time_step_of(blend)
        )

    of_cells, of_rows = summarize_past(model.filled_cells(), events, len(model.rows), blend)
    has_cells = model.rows.frequencies > 0
    for signal in of_rows.values():  # the weights were fitted to rows that have cells
        signal[~has_cells] = np.median(signal[has_cells])
    rows = dataclasses.replace(model.rows, extras=model.rows.extras | of_rows)

    of_columns = _column_signals(model, events, blend)
    columns = dataclasses.replace(model.columns, extras=model.columns.extras | of_columns)

    scaled = {}
    for kind, reach in blend.reach.items():
        scaled[kind] = links[kind]._replace(weights=links[kind].weights * np.float32(reach))
    model = with_blend(model, blend).with_parts(StoredPast(of_cells), StoredLinks(scaled))
    return dataclasses.replace(model, rows=rows, columns=columns)


def _column_signals(
    model: Factorization, events: np.ndarray | None, blend: Blend
) -> dict[str, np.ndarray]:
    columns = model.columns
    popularity = log_shares(columns.frequencies)
    signals = {"popularity": popularity, "demand": popularity}
    if events is not None and blend.trend_half_life:
        recent = faded(events, blend, blend.trend_half_life)
        signals["demand"] = log_shares(np.bincount(events["column"], recent, len(columns)))
        signals["sales"] = log_shares(np.bincount(events["column"], minlength=len(columns)))
    if columns.features:
        signals["new"] = (columns.frequencies == 0).astype(np.float32)
    return signals
