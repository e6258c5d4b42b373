"""Compares two texts, and searches the user's documents."""

import difflib
import itertools
import logging

import numpy as np
import regex
from fastapi import FastAPI

from trainer.errors import InputError
from trainer.explorer.routes import Json, Site, Text, Top, scored
from trainer.model import neighbours
from trainer.model.side import Side
from trainer.store.paths import file_name
from trainer.text.embedding import query_vector

logger = logging.getLogger(__name__)

_MOST_WORDS = 60
_NEAREST_WORDS = 8
# A guess is weak unless one of the words nearest to it is spelled this much like the unknown word.
# The ratio is that at which a misspelled key gets a suggestion.
_LEAST_LIKENESS = 0.75
# A long match is cut to this many characters, which start a little before its first matching word.
_SHOWN_CHARACTERS = 500
_LEAD_CHARACTERS = 100
_WORDS = regex.compile(r"(\w+)")


def add_routes(app: FastAPI, site: Site) -> None:
    """Adds `/api/texts` for a model of text and, if it was given documents, `/api/search`."""
    model, documents = site.model, site.options.documents
    if not model.specification.kind.symmetric:
        if documents:
            raise InputError("--documents needs a model of text. Leave it out.")
        return
    site.views.extend(["texts", "search"])
    if documents:
        _add_search(app, site, documents)

    @site.route(app, "texts")
    def texts(one: Text, other: Text) -> Json:
        first = query_vector(model.rows, one)
        second = query_vector(model.rows, other)
        return {
            "similarity": float(np.clip(first @ second, -1, 1)),
            "texts": [_describe(site, one, first, second), _describe(site, other, second, first)],
        }


def _describe(site: Site, text: str, vector: np.ndarray, other_vector: np.ndarray) -> Json:
    """Each word of a text with its cosine with the other text, and the words nearest to the whole.

    Args:
        vector, other_vector: the `[dim]` unit vectors of this text and of the other.
    """
    side = site.model.rows
    words = list(dict.fromkeys(side.with_phrases(*side.split([text]))))
    vectors = site.model.embed([[word] for word in words])
    described = [
        {
            "name": word,
            "key": word,
            "score": float(unit @ other_vector),
            **_status(side, word, unit),
        }
        for word, unit in zip(words, vectors, strict=True)
    ]
    all_cosines = neighbours.cosines(side, vector)
    nearest = neighbours.best(side, all_cosines, _NEAREST_WORDS, side.find(words))
    return {
        "words": described[:_MOST_WORDS],
        "unlisted": sum(word["status"] != "unknown" for word in described[_MOST_WORDS:]),
        "unknown": [word["key"] for word in described if word["status"] == "unknown"],
        "weak": [word["key"] for word in described if word["status"] == "weak"],
        "nearest": scored(site.rows, nearest),
    }


def _status(side: Side, word: str, vector: np.ndarray) -> dict[str, str]:
    """Whether a word is `known`, `guessed` to be `like` another, a `weak` guess or `unknown`."""
    if word in side.positions:
        return {"status": "known"}
    if not vector.any():
        return {"status": "unknown"}
    nearest = neighbours.best(side, neighbours.cosines(side, vector), 3, np.empty(0, int))
    alike = difflib.get_close_matches(word, [key for key, _ in nearest], 1, _LEAST_LIKENESS)
    return {"status": "guessed", "like": alike[0]} if alike else {"status": "weak"}


def _add_search(app: FastAPI, site: Site, documents: str) -> None:
    from trainer.text.search.sources import is_index

    model = site.model
    if is_index(documents):
        index = model.index(documents)
    else:
        logger.info("Indexing %s. `lambert index` would store the result.", file_name(documents))
        index = model.index(documents, encoding=site.options.encoding)
    site.description["documents"] = {"name": file_name(documents), "count": len(index)}

    @site.route(app, "search")
    def search(query: Text, top: Top = 10) -> Json:
        results = [
            {
                "line": match.line,
                "shares_words": match.score > 0,
                "pieces": _pieces(match.text, index.matching_words(query, match.text)),
            }
            for match in model.search(index, query, top=top)
        ]
        return {"results": results}


def _pieces(text: str, matching: set[str]) -> list[tuple[str, bool]]:
    """The part of a text to show, in runs, each with whether it is one of the `matching` words."""
    if len(text) > _SHOWN_CHARACTERS:
        places = (word.start() for word in _WORDS.finditer(text) if word[0].lower() in matching)
        start = text.rfind(" ", 0, max(next(places, 0) - _LEAD_CHARACTERS, 0)) + 1
        end = start + _SHOWN_CHARACTERS
        text = ("… " if start else "") + text[start:end] + ("…" if end < len(text) else "")
    runs = itertools.groupby(_WORDS.split(text), lambda piece: piece.lower() in matching)
    return [("".join(pieces), is_match) for is_match, pieces in runs]
