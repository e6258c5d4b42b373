"""How words have changed between periods, and their senses."""

import threading

import numpy as np
from fastapi import FastAPI

from trainer.explorer import plane
from trainer.explorer.routes import Json, Site, Text, Top, scored
from trainer.usage.periods.change import Change
from trainer.usage.periods.queries import words_in
from trainer.usage.senses.mixtures import Mixtures

# Of a word's neighbours in each period or sense: how many are listed, and how many are drawn.
_LISTED_NEIGHBOURS = 8
_DRAWN_NEIGHBOURS = 3


def add_routes(app: FastAPI, site: Site) -> None:
    """Adds `/api/change` for a model with periods, and `/api/senses` for one with senses."""
    if site.model.periods:
        _add_change(app, site)
    mixtures = site.model.part(Mixtures)
    if mixtures is not None:
        _add_senses(app, site, mixtures)


def _add_change(app: FastAPI, site: Site) -> None:
    model, words = site.model, site.rows
    periods = model.periods
    site.description["periods"] = periods

    site.views.append("change")
    # Two periods that training did not compare take long, and a second request must not start over.
    comparing = threading.Lock()

    @site.route(app, "change")
    def changes(
        word: Text = "", first: str = periods[0], last: str = periods[-1], top: Top = 20
    ) -> Json:
        between = first, last
        word = word and words.resolve(word, "word")
        with comparing:
            most = model.change(between=between, top=top)
        answer: Json = {"results": [change.as_dict() for change in most]}
        if word:
            (change,) = model.change(word, between=between, top=_LISTED_NEIGHBOURS)
            answer["asked"] = {"word": words.entry(change.word)}
            answer["map"] = _path(site, change)
            answer["word"] = change.as_dict()
        return answer


def _path(site: Site, change: Change) -> Json:
    """A map of the word in each period that has it, among its nearest there."""
    model = site.model
    position = model.rows.positions[change.word]
    neighbours = change.neighbours or {}
    vectors, steps = [], []
    for index, period in enumerate(model.periods):
        if neighbours.get(period):
            vectors.append(words_in(model, index).vectors[position])
            steps.append({"key": change.word, "name": period})

    nearest = (key for pairs in neighbours.values() for key, _ in pairs[:_DRAWN_NEIGHBOURS])
    drawn = list(dict.fromkeys(nearest))
    vectors.extend(model.vectors(drawn))
    picture = plane.picture(np.array(vectors), [*steps, *map(site.rows.entry, drawn)])
    return picture | {"steps": len(steps)}


def _add_senses(app: FastAPI, site: Site, mixtures: Mixtures) -> None:
    model, words = site.model, site.rows
    site.description["has_senses"] = True
    site.views.append("senses")
    ambiguous = np.flatnonzero(np.diff(mixtures.starts) > 1)
    if len(ambiguous):
        example = model.rows.keys[ambiguous[len(ambiguous) // 8]]
        site.description["examples"]["senses"] = words.entry(example)

    @site.route(app, "senses")
    def senses(word: Text, sentence: Text = "") -> Json:
        word = words.resolve(word, "word")
        found = model.senses(word, sentence.strip() or None, top=_LISTED_NEIGHBOURS)
        described = [
            {
                "probability": sense.probability,
                "share": sense.share,
                "contexts": [words.entry(context) for context in sense.contexts],
                "results": scored(words, sense.neighbours),
            }
            for sense in found
        ]
        finding = {"verdict": found.verdict, "message": found.message}
        return {"asked": {"word": words.entry(word)}, "senses": described, **finding}
