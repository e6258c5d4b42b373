"""What the model predicts for one cell, beside what the data held."""

from fastapi import FastAPI

from trainer.explorer.forecast import forecast
from trainer.explorer.observations import observed
from trainer.explorer.routes import Json, Site


def add_routes(app: FastAPI, site: Site) -> None:
    """Adds `/api/pair`."""
    model, rows, columns = site.model, site.rows, site.columns

    @app.get("/api/pair")
    def pair(row: str, column: str) -> Json:
        row, column = rows.resolve(row), columns.resolve(column)
        return {
            "asked": {"row": rows.entry(row), "column": columns.entry(column)},
            "score": float(model.score(row, column)[0]),
            "observed": observed(model, rows.side.positions[row], columns.side.positions[column]),
            **forecast(model, row, column),
        }

    # What this imports and indexes would otherwise delay the first answer.
    pair(rows.side.keys[0], columns.side.keys[0])
