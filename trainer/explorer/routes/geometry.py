"""Finding keys, and the questions about their vectors."""

from collections.abc import Sequence

import numpy as np
from fastapi import FastAPI

from trainer.explorer import plane
from trainer.explorer.directory import Directories
from trainer.explorer.routes import Json, SideName, Top
from trainer.model.side import Side
from trainer.queries import Model

# A neighbour is well supported with this share of the query's cells, within these bounds.
_SHARE, _BOUNDS = 1 / 10, (5, 20)


def add_routes(app: FastAPI, model: Model, directories: Directories) -> None:
    chance = {side: 1 - model.chance(side) for side in directories}

    def picture(side: str, keys: Sequence[str]) -> Json:
        return plane.picture(model.vectors(keys, side), list(map(directories[side].entry, keys)))

    @app.get("/api/complete")
    def complete(text: str, side: SideName = "row", top: Top = 8) -> Json:
        return {"matches": directories[side].complete(text, top)}

    @app.get("/api/find")
    def find(text: str, side: SideName = "row") -> Json:
        return {"match": directories[side].typed(text)}

    @app.get("/api/neighbours")
    def neighbours(
        key: str, side: SideName = "row", top: Top = 20, supported: bool = False
    ) -> Json:
        directory = directories[side]
        key = directory.resolve(key)
        least = _least_support(directory.side, directory.support(key), top) if supported else 0
        nearest = model.similar(key, top=top, side=side, min_support=least)
        others = [other for other, _ in nearest]
        results = [
            {**directory.entry(other), "score": cosine, "support": directory.support(other)}
            for other, cosine in nearest
        ]
        deviations = model.cosine_deviations(key, others, side=side)
        if deviations is not None:
            for result, deviation in zip(results, deviations.tolist(), strict=True):
                result["deviation"] = deviation
        return {
            "asked": {"key": directory.entry(key)},
            "frequency": directory.support(key),
            "least_support": least,
            "results": results,
            "chance": chance[side],
            "map": picture(side, [key, *others]),
        }

    @app.get("/api/analogy")
    def analogy(
        a: str, b: str, c: str, method: str = "3cosadd", side: SideName = "row", top: Top = 10
    ) -> Json:
        directory = directories[side]
        a, b, c = map(directory.resolve, (a, b, c))
        answers = model.analogy(a, b, c, top, method, side)
        return {
            "asked": {"a": directory.entry(a), "b": directory.entry(b), "c": directory.entry(c)},
            "results": [{**directory.entry(key), "score": score} for key, score in answers],
            "map": picture(side, [a, b, c, *(key for key, _ in answers[:1])]),
        }

    for side, directory in directories.items():  # reads the vectors now, and not in a request
        neighbours(directory.side.keys[0], "row" if side == "row" else "column")


def _least_support(side: Side, support: float, top: int) -> int:
    """0 if too few keys would be left to choose from."""
    least = int(np.clip(support * _SHARE, *_BOUNDS))
    return least if np.count_nonzero(side.frequencies >= least) > 2 * top else 0
