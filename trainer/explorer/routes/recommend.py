"""What to recommend to a row or a basket."""

from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, Query

from trainer.explorer.routes import Json, Site, Top, scored
from trainer.model.record import Record
from trainer.queries import Model

# The most of a row's own columns that an answer lists.
_MOST_LISTED = 2000


def add_routes(app: FastAPI, site: Site) -> None:
    """Adds `/api/recommend` and `/api/basket`."""
    model, rows, columns = site.model, site.rows, site.columns
    named_model = columns.naming(model)

    def ranked(top: int, **question: Any) -> list[Json]:
        is_table = model.seen is not None
        answers = named_model.recommend(top=top, explain=is_table, **question)
        return [
            {**columns.entry(key), "score": score, "because": "".join(because)}
            for key, score, *because in answers
        ]

    @app.get("/api/recommend")
    def recommendations(row: str, top: Top = 20, repeats: bool = False) -> Json:
        row = rows.resolve(row)
        seen, values = _filled_cells(model, rows.side.positions[row])
        scores = model.score(row, seen)
        best_seen = [(seen[index], float(scores[index])) for index in np.argsort(-scores)[:top]]
        sizes = scores if values is None else values
        had = []
        for index in np.argsort(-sizes, kind="stable")[:_MOST_LISTED]:
            value = None if values is None else float(values[index])
            had.append({**columns.entry(seen[index]), "value": value})
        return {
            "asked": {"row": rows.entry(row)},
            "results": ranked(top, row=row, repeats=repeats),
            "seen": scored(columns, best_seen),
            "seen_count": len(seen),
            "had": had,
        }

    @app.get("/api/basket")
    def basket(
        item: Annotated[list[str] | None, Query(max_length=200)] = None, top: Top = 20
    ) -> Json:
        keys = list(dict.fromkeys(columns.resolve(text) for text in item or ()))
        return {"items": [columns.entry(key) for key in keys], "results": ranked(top, basket=keys)}

    # What this imports and indexes would otherwise delay the first answer.
    if model.specification.kind.ranked:
        named_model.recommend(basket=[])


def _filled_cells(model: Model, row: int) -> tuple[list[str], np.ndarray | None]:
    """The columns that a table's row has and, if the model has kept them, their values."""
    if model.seen is None:
        return [], None
    starts, columns = model.seen
    span = slice(starts[row], starts[row + 1])
    keys = [model.columns.keys[column] for column in columns[span]]
    record = model.part_at_hand(Record)
    return keys, record.values[span] if record else None
