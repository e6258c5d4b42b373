"""The questions about cells: one pair, and what to recommend to a row or a basket."""

from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, Query

from trainer.explorer.directory import Directories
from trainer.explorer.forecast import forecast
from trainer.explorer.observations import observed
from trainer.explorer.routes import Json, Top
from trainer.queries import Model
from trainer.recommend.recommendations import recommend

_MOST_LISTED = 2000


def add_routes(app: FastAPI, model: Model, directories: Directories) -> None:
    rows, columns = directories["row"], directories["column"]

    def ranked(top: int, **question: Any) -> list[Json]:
        is_table = model.seen is not None
        return [
            {**columns.entry(key), "score": score, "because": "".join(because)}
            for key, score, *because in recommend(shown, top=top, explain=is_table, **question)
        ]

    shown = columns.naming(model)

    @app.get("/api/pair")
    def pair(row: str, column: str) -> Json:
        row, column = rows.resolve(row), columns.resolve(column)
        return {
            "asked": {"row": rows.entry(row), "column": columns.entry(column)},
            "score": float(model.score(row, column)[0]),
            "observed": observed(model, rows.side.positions[row], columns.side.positions[column]),
            **forecast(model, row, column),
        }

    @app.get("/api/recommend")
    def recommendations(row: str, top: Top = 20, repeats: bool = False) -> Json:
        row, span = rows.resolve(row), slice(0)
        seen: list[str] = []
        if model.seen is not None:
            span = slice(*model.seen[0][rows.side.positions[row] :][:2])
            seen = [model.columns.keys[j] for j in model.seen[1][span]]
        scores = model.score(row, seen)
        values = model.record.values[span] if model.record else None
        order = np.argsort(-(scores if values is None else values), kind="stable")[:_MOST_LISTED]
        return {
            "asked": {"row": rows.entry(row)},
            "results": ranked(top, row=row, repeats=repeats),
            "seen": [
                {**columns.entry(seen[at]), "score": float(scores[at])}
                for at in np.argsort(-scores)[:top]
            ],
            "seen_count": len(seen),
            "had": [
                {**columns.entry(seen[at]), "value": None if values is None else float(values[at])}
                for at in order
            ],
        }

    @app.get("/api/basket")
    def basket(
        item: Annotated[list[str] | None, Query(max_length=200)] = None, top: Top = 20
    ) -> Json:
        keys = list(dict.fromkeys(map(columns.resolve, item or ())))
        return {"items": list(map(columns.entry, keys)), "results": ranked(top, basket=keys)}

    # What these import and index would otherwise delay the first answers.
    pair(rows.side.keys[0], columns.side.keys[0])
    if model.specification.kind.ranked:
        recommend(shown, basket=[])
