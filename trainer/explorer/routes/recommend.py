"""What to recommend to a row or a basket, and to whom to recommend a column."""

import re
from typing import Annotated

import numpy as np
from fastapi import FastAPI, Query

from trainer.errors import InputError
from trainer.explorer.directory import Directory, FieldError
from trainer.explorer.reasons import in_plain_words
from trainer.explorer.routes import Json, Site, Text, Top, scored
from trainer.model.probabilities import is_probabilistic
from trainer.model.record import Record
from trainer.queries import Model
from trainer.recommend import rankers, reasons
from trainer.recommend.catalogue.fields import StoredFields
from trainer.recommend.filters import read_conditions
from trainer.recommend.ranker import Visitor
from trainer.recommend.recommender import Recommender, Request

# The most of a row's own columns that an answer lists, and the most filters that are offered.
_MOST_LISTED = 2000
_MOST_FILTERS = 500

Diversity = Annotated[float, Query(ge=0, le=1)]


class Lists:
    """Makes the lists that the page shows."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self.recommender = Recommender(site.columns.naming(site.model))

    def of(self, request: Request) -> Json:
        """The `results` of a request whose keys are known, and whether it `is_next`."""
        model, site = self.recommender.model, self._site
        answer = self.recommender.answer(request)
        ranker = rankers.choose(model, self.recommender.rankers, request.next)
        results = scored(site.columns, zip(answer.columns, answer.scores, strict=True))
        is_next = ranker.name == "next"
        if request.row is not None and not request.basket and not is_next:
            _add_figures(site.model, results, request.row, answer.columns)

        row = None if request.row is None else model.rows.positions[request.row]
        basket = model.columns.find(request.basket or ())
        query = ranker.query(Visitor(row, basket, np.ones(len(basket), "f")), request.repeats)
        is_table = model.seen is not None
        found = query.reasons(model.columns.find(answer.columns)) if is_table and results else []
        for result, of_result in zip(results, found or [{}] * len(results), strict=True):
            result["because"] = reasons.in_words(of_result)
            result["reasons"] = in_plain_words(of_result, site.rows.noun)
        return {"results": results, "is_next": is_next}

    def conditions(self, typed: str) -> list[str] | None:
        """The `FIELD=VALUE` conditions of a text, in which a semicolon stands before each field."""
        if not typed.strip():
            return None
        conditions = re.split(r";(?=[^;=]+=)", typed)
        try:
            self.recommender.matching(read_conditions(conditions))
        except InputError as error:
            raise FieldError(str(error).replace("--where", "A filter"), "where", typed) from None
        return conditions


def add_routes(app: FastAPI, site: Site) -> None:
    """Adds `/api/recommend`, `/api/basket` and `/api/audience`."""
    model, rows, columns = site.model, site.rows, site.columns
    lists = Lists(site)
    names = [ranker.name for ranker in lists.recommender.rankers]
    site.description.update(rankers=names, filters=_common_filters(model))
    if model.seen is not None:
        site.views.append("recommend")
        site.views.extend(["audience"] if "horizon" in names else [])
    if model.specification.kind.ranked:
        site.views.append("basket")
        lists.recommender.warm_up()

    @site.route(app, "recommend")
    def recommendations(
        row: Text,
        top: Top = 20,
        repeats: bool = False,
        next: bool = False,
        where: Text = "",
        diversity: Diversity = 0.0,
    ) -> Json:
        row = rows.resolve(row, "row")
        had, _ = _filled_cells(model, model.rows.positions[row])
        request = Request(
            row, top, next=next, where=lists.conditions(where), diversity=diversity, repeats=repeats
        )
        if next and not repeats:  # a log's next item may repeat, but the page asked for new ones
            request = request._replace(exclude=had)
        listed = lists.of(request)
        return {
            "asked": {"row": rows.entry(row)},
            **listed,
            "is_all_new": set(had).isdisjoint(result["key"] for result in listed["results"]),
            **_past(model, columns, row, top),
        }

    @site.route(app, "basket")
    def basket(
        item: Annotated[list[str] | None, Query(max_length=200)] = None,
        add: Text | None = None,
        row: Text | None = None,
        top: Top = 20,
        next: bool = False,
        where: Text = "",
        diversity: Diversity = 0.0,
    ) -> Json:
        keys = [columns.resolve(text, "item") for text in item or ()]
        keys += [] if add is None else [columns.resolve(add, "add")]
        keys = list(dict.fromkeys(keys[::-1]))[::-1]  # one that is added again is the newest
        row = None if row is None else rows.resolve(row, "row")
        request = Request(
            row, top, basket=keys, next=next, where=lists.conditions(where), diversity=diversity
        )
        return {
            "asked": {} if row is None else {"row": rows.entry(row)},
            "items": [columns.entry(key) for key in keys],
            **lists.of(request),
        }

    @site.route(app, "audience")
    def audience(column: Text, top: Top = 20, new: bool = False) -> Json:
        column = columns.resolve(column, "column")
        results = scored(rows, model.audience(column, top, new=new))
        _add_figures(model, results, [result["key"] for result in results], column)
        for result in results:
            had, _ = _filled_cells(model, model.rows.positions[result["key"]])
            result["has_had"] = column in had
        asked = {"column": columns.entry(column)}
        return {"asked": asked, "results": results, "holders": columns.support(column)}


def _add_figures(
    model: Model, results: list[Json], rows: str | list[str], columns: str | list[str]
) -> None:
    """Gives each pair's result the number that the view of that pair leads with."""
    if not results:
        return
    if not is_probabilistic(model.specification):
        name, figures = "has_pair_score", [True] * len(results)
    elif model.specification.kind.absent_is_zero:
        name, figures = "chance", model.predict(rows, columns)["prob_nonzero"].tolist()
    else:
        name, figures = "median", model.predict(rows, columns)["median"].tolist()
    for result, figure in zip(results, figures, strict=True):
        result[name] = figure


def _common_filters(model: Model) -> list[str]:
    """`FIELD=VALUE` for the values that the most columns have."""
    stored = model.part(StoredFields)
    if stored is None:
        return []
    holders = np.diff(stored.starts)
    lines = {
        f"{field}={value}": line
        for field, of_field in stored.lines.items()
        for value, line in of_field.items()
    }
    return sorted(lines, key=lambda text: -holders[lines[text]])[:_MOST_FILTERS]


def _past(model: Model, columns: Directory, row: str, top: int) -> Json:
    """A row's own columns: the `top` by score as `seen`, and by their values as `had`."""
    seen, values = _filled_cells(model, model.rows.positions[row])
    scores = model.score(row, seen)
    best_seen = [(seen[index], float(scores[index])) for index in np.argsort(-scores)[:top]]
    sizes = scores if values is None else values
    had = []
    for index in np.argsort(-sizes, kind="stable")[:_MOST_LISTED]:
        value = None if values is None else float(values[index])
        had.append({**columns.entry(seen[index]), "value": value})
    return {"seen": scored(columns, best_seen), "seen_count": len(seen), "had": had}


def _filled_cells(model: Model, row: int) -> tuple[list[str], np.ndarray | None]:
    """The columns that a table's row has and, if the model has kept them, their values."""
    if model.seen is None:
        return [], None
    keys = [model.columns.keys[column] for column in model.seen_columns(row)]
    record = model.part_at_hand(Record)
    return keys, record.values[model.seen_span(row)] if record else None
