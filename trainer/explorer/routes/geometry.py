"""Finding keys, and the questions about their vectors."""

from collections.abc import Sequence

import numpy as np
from fastapi import FastAPI

from trainer.explorer import plane
from trainer.explorer.routes import Json, SideName, Site, Text, Top, scored
from trainer.model.side import Side

# A neighbour is well supported with this share of the query's cells, within these bounds.
_SUPPORT_SHARE = 1 / 10
_SUPPORT_BOUNDS = (5, 20)


def add_routes(app: FastAPI, site: Site) -> None:
    """Adds `/api/complete`, `/api/find`, `/api/neighbours` and `/api/analogy`."""
    model = site.model
    site.views.extend(["neighbours", "analogy"])
    chance_cosines = {side: 1 - model.chance(side) for side in ("row", "column")}

    def picture(side: SideName, keys: Sequence[str]) -> Json:
        entries = [site.directory(side).entry(key) for key in keys]
        return plane.picture(model.vectors(keys, side), entries)

    @site.route(app, "complete")
    def complete(text: Text, side: SideName = "row", top: Top = 8) -> Json:
        return {"matches": site.directory(side).complete(text, top)}

    @site.route(app, "find")
    def find(text: Text, side: SideName = "row") -> Json:
        return {"match": site.directory(side).typed(text)}

    @site.route(app, "neighbours")
    def neighbours(
        key: Text, side: SideName = "row", top: Top = 20, supported: bool = False
    ) -> Json:
        directory = site.directory(side)
        key = directory.resolve(key, "key")
        support = directory.support(key)
        least_support = _least_support(directory.side, support, top) if supported else 0
        nearest = model.similar(key, top=top, side=side, min_support=least_support)
        others = [other for other, _ in nearest]
        results = scored(directory, nearest)
        for result in results:
            result["support"] = directory.support(result["key"])
        deviations = model.cosine_deviations(key, others, side=side)
        if deviations is not None:
            for result, deviation in zip(results, deviations.tolist(), strict=True):
                result["deviation"] = deviation
        return {
            "asked": {"key": directory.entry(key)},
            "frequency": support,
            "least_support": least_support,
            "results": results,
            "chance": chance_cosines[side],
            "map": picture(side, [key, *others]),
        }

    @site.route(app, "analogy")
    def analogy(
        a: Text, b: Text, c: Text, method: str = "3cosadd", side: SideName = "row", top: Top = 10
    ) -> Json:
        directory = site.directory(side)
        a, b, c = map(directory.resolve, (a, b, c), "abc")
        answers = model.analogy(a, b, c, top, method, side)
        best = [key for key, _ in answers[:1]]
        return {
            "asked": {"a": directory.entry(a), "b": directory.entry(b), "c": directory.entry(c)},
            "results": scored(directory, answers),
            "map": picture(side, [a, b, c, *best]),
        }

    # Reads the vectors now, and not in the first request.
    neighbours(site.rows.side.keys[0], "row")
    neighbours(site.columns.side.keys[0], "column")


def _least_support(side: Side, query_support: float, top: int) -> int:
    """The least frequency of a well-supported neighbour, or 0 if too few keys have that much."""
    least = int(np.clip(query_support * _SUPPORT_SHARE, *_SUPPORT_BOUNDS))
    candidates = np.count_nonzero(side.frequencies >= least)
    return least if candidates > 2 * top else 0
