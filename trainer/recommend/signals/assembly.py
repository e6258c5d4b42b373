"""Gives a trained model the signals that a blend weighs."""

import dataclasses

import numpy as np

from trainer.counting.cells import end_of
from trainer.model.factorization import Factorization
from trainer.recommend.catalogue.features import unit_rows
from trainer.recommend.signals import links
from trainer.recommend.signals.blend import Blend, with_blend
from trainer.recommend.signals.past import Links, StoredLinks, StoredPast, faded, recall, relative


def find_links(model: Factorization) -> dict[str, Links]:
    """Before any `reach` is applied."""
    found = {"neighbours": links.neighbours(model)}
    if features := model.columns.features:
        found["kinship"] = links.kinship(unit_rows(features), model.columns.frequencies > 0)
    return found


def even_reach(model: Factorization, found: dict[str, Links]) -> dict[str, float]:
    """What makes the sum of each kind of link about 1, for a typical row and an average column."""
    sizes, reach = model.rows.frequencies, {}
    for name, own in found.items():
        totals = np.diff(np.append(0, np.cumsum(own.weights, dtype=float))[own.starts])
        mean = np.average(totals, weights=model.columns.frequencies)
        reach[name] = float(len(totals) / mean / np.median(sizes[sizes > 0]) ** 0.5) if mean else 1
    return reach


def with_signals(
    model: Factorization, blend: Blend, found: dict[str, Links] | None = None
) -> Factorization:
    """`found` spares `find_links` its work."""
    assert model.record is not None
    columns, events = model.columns, model.record.events
    of_columns = {"popularity": relative(columns.frequencies)}
    of_columns["demand"] = of_columns["popularity"]
    if events is not None and (half_life := blend.trend_half_life):
        blend = dataclasses.replace(blend, now=end_of(events["time"]))
        recent = faded(events, blend, half_life)
        of_columns["demand"] = relative(np.bincount(events["column"], recent, len(columns)))
        of_columns["sales"] = relative(np.bincount(events["column"], minlength=len(columns)))
    if columns.features:
        of_columns["new"] = (columns.frequencies == 0).astype(np.float32)
    past, of_rows = recall(model.filled_cells(), events, len(model.rows), blend)
    for numbers in of_rows.values():  # the weights were fitted to rows that have cells
        numbers[model.rows.frequencies == 0] = np.median(numbers[model.rows.frequencies > 0])
    found = found or find_links(model)
    scaled = {
        name: found[name]._replace(weights=found[name].weights * np.float32(reach))
        for name, reach in blend.reach.items()
    }
    return dataclasses.replace(
        with_blend(model, blend).with_parts(StoredPast(past), StoredLinks(scaled)),
        rows=dataclasses.replace(model.rows, extras=model.rows.extras | of_rows),
        columns=dataclasses.replace(columns, extras=columns.extras | of_columns),
    )
