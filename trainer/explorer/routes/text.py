"""Compares two texts."""

import numpy as np
from fastapi import FastAPI

from trainer.explorer.routes import Json, Site, Text, scored
from trainer.model import neighbours
from trainer.text.embedding import query_vector

_MOST_WORDS = 60
_NEAREST_WORDS = 8


def add_routes(app: FastAPI, site: Site) -> None:
    """Adds `/api/texts`, for a model of text."""
    model = site.model
    if not model.specification.kind.symmetric:
        return

    @app.get("/api/texts")
    def texts(one: Text, other: Text) -> Json:
        first = query_vector(model.rows, one)
        second = query_vector(model.rows, other)
        return {
            "similarity": float(np.clip(first @ second, -1, 1)),
            "texts": [_describe(site, one, first, second), _describe(site, other, second, first)],
        }

    # Loads the compiled loops and indexes the spellings now, and not in the first request.
    model.embed(f"{model.rows.keys[0]} unheardofword")


def _describe(site: Site, text: str, vector: np.ndarray, other_vector: np.ndarray) -> Json:
    """Each word of a text with its cosine with the other text, and the words nearest to the whole.

    Args:
        vector, other_vector: the `[dim]` unit vectors of this text and of the other.
    """
    side = site.model.rows
    words = list(dict.fromkeys(*side.split([text])))[:_MOST_WORDS]
    cosines = site.model.embed([[word] for word in words]) @ other_vector
    all_cosines = neighbours.cosines(side, vector)
    nearest = neighbours.best(side, all_cosines, _NEAREST_WORDS, side.find(words))
    return {
        "words": [
            {"name": word, "key": word, "score": cosine, "guessed": word not in side.positions}
            for word, cosine in zip(words, cosines.tolist(), strict=True)
        ],
        "nearest": scored(site.rows, nearest),
    }
