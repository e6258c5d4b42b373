"""What the model predicts for one cell, beside what the data held."""

import numpy as np
from fastapi import FastAPI

from trainer.explorer.forecast import forecast
from trainer.explorer.observations import observed, spans_of
from trainer.explorer.routes import Json, Site, Text
from trainer.queries import Model


def add_routes(app: FastAPI, site: Site) -> None:
    """Adds `/api/pair`."""
    model, rows, columns = site.model, site.rows, site.columns

    site.views.append("pair")
    site.description["spans"] = spans_of(model)

    @site.route(app, "pair")
    def pair(row: Text, column: Text) -> Json:
        row, column = rows.resolve(row, "row"), columns.resolve(column, "column")
        data = observed(model, rows.side.positions[row], columns.side.positions[column])
        return {
            "asked": {"row": rows.entry(row), "column": columns.entry(column)},
            "score": float(model.score(row, column)[0]),
            "observed": data,
            **forecast(model, row, column, _comparable(model, data)),
        }

    # What this imports and indexes would otherwise delay the first answer.
    pair(rows.side.keys[0], columns.side.keys[0])


def _comparable(model: Model, data: Json) -> float | None:
    """The observed value that the prediction is of. A log's prediction is of another time."""
    if model.config.table.time or "values" not in data:
        return None
    if data["values"]:
        return float(np.median(data["values"]))
    return 0.0 if model.specification.kind.absent_is_zero else None
