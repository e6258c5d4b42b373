"""How words have changed between periods, and their senses."""

import dataclasses

import numpy as np
from fastapi import FastAPI

from trainer.explorer import plane
from trainer.explorer.routes import Json, Site, Text, Top, scored
from trainer.usage.periods.change import Change
from trainer.usage.periods.queries import words_in
from trainer.usage.senses.mixtures import FEWEST_USES, Mixtures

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

    @app.get("/api/change")
    def changes(
        word: str = "", first: str = periods[0], last: str = periods[-1], top: Top = 20
    ) -> Json:
        between = first, last
        answer: Json = {
            "results": [vars(change) for change in model.change(between=between, top=top)],
        }
        if word:
            (change,) = model.change(words.resolve(word), between=between, top=_LISTED_NEIGHBOURS)
            answer["asked"] = {"word": words.entry(change.word)}
            answer["map"] = _path(site, change)
            answer["word"] = dataclasses.asdict(change)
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
    ambiguous = np.flatnonzero(np.diff(mixtures.starts) > 1)
    if len(ambiguous):
        example = model.rows.keys[ambiguous[len(ambiguous) // 8]]
        site.description["examples"]["senses"] = words.entry(example)

    @app.get("/api/senses")
    def senses(word: str, sentence: Text = "") -> Json:
        word = words.resolve(word)
        found = model.senses(word, sentence or None, top=_LISTED_NEIGHBOURS)
        return {
            "asked": {"word": words.entry(word)},
            "message": found.message,
            "too_rare": words.support(word) < FEWEST_USES,
            "senses": [
                {
                    "probability": None if np.isnan(sense.probability) else sense.probability,
                    "share": sense.share,
                    "results": scored(words, sense.neighbours),
                }
                for sense in found
            ],
        }
