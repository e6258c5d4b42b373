"""The questions that only a model of text has: about texts, periods and senses."""

import contextlib
import dataclasses

import numpy as np
from fastapi import FastAPI

from trainer.errors import InputError
from trainer.explorer import plane
from trainer.explorer.directory import Directories, Directory
from trainer.explorer.routes import Json, Text, Top
from trainer.model import neighbours
from trainer.queries import Model
from trainer.reading.tokens import WordRules
from trainer.text import embedding
from trainer.usage.options import UseOptions
from trainer.usage.periods import change
from trainer.usage.periods import queries as periods
from trainer.usage.periods.timeline import Timeline
from trainer.usage.senses import queries as senses
from trainer.usage.senses.mixtures import FEWEST_USES, Mixtures
from trainer.usage.transcript import UNGROUPED

_MOST_WORDS, _ON_THE_MAP = 60, 3


def add_routes(app: FastAPI, model: Model, directories: Directories) -> None:
    if not model.specification.kind.symmetric:
        return
    words = directories["row"]
    _add_texts(app, model, words)
    if model.part(Timeline):
        _add_change(app, model, words)
    if model.part(Mixtures):
        _add_senses(app, model, words)


def _scored(words: Directory, pairs: list[tuple[str, float]]) -> list[Json]:
    return [{**words.entry(key), "score": score} for key, score in pairs]


def _add_texts(app: FastAPI, model: Model, words: Directory) -> None:
    side, rules = model.rows, model.rows.word_rules or WordRules()

    def describe(text: str, other: np.ndarray) -> Json:
        """Each word with its cosine with the `other` text, and the words nearest to the whole."""
        split = list(dict.fromkeys(rules.split(text)))[:_MOST_WORDS]
        cosines = (embedding.embed(model, [[word] for word in split]) @ other).tolist()
        own = neighbours.cosines(side, embedding.query_vector(side, text))
        return {
            "words": [
                {"name": word, "key": word, "score": cosine, "guessed": word not in side.positions}
                for word, cosine in zip(split, cosines, strict=True)
            ],
            "nearest": _scored(words, neighbours.best(side, own, 8, side.find(split))),
        }

    @app.get("/api/texts")
    def texts(one: Text, other: Text) -> Json:
        first, second = (embedding.query_vector(side, text) for text in (one, other))
        return {
            "similarity": float(np.clip(first @ second, -1, 1)),
            "texts": [describe(one, second), describe(other, first)],
        }

    # Loads the compiled loops and indexes the spellings now, and not in the first request.
    embedding.embed(model, f"{side.keys[0]} unheardofword")


def _add_change(app: FastAPI, model: Model, words: Directory) -> None:
    names = periods.period_names(model)

    def path(own: change.Change) -> Json:
        """The word in each period that has it, among its nearest there."""
        at, lists = model.rows.positions[own.word], own.neighbours or {}
        used = [name for name in names if lists.get(name)]
        vectors = [periods.words_in(model, names.index(name)).vectors[at] for name in used]
        near = list(dict.fromkeys(key for x in lists.values() for key, _ in x[:_ON_THE_MAP]))
        entries = [*({"key": own.word, "name": name} for name in used), *map(words.entry, near)]
        return plane.picture(np.array([*vectors, *model.vectors(near)]), entries) | {
            "steps": len(used)
        }

    @app.get("/api/change")
    def changes(
        word: str = "", first: str = names[0], last: str = names[-1], top: Top = 20
    ) -> Json:
        between = first, last
        answer: Json = {
            "results": [vars(x) for x in change.change(model, between=between, top=top)],
            "caution": None if model.config[UseOptions].document else UNGROUPED,
        }
        if word:
            (own,) = change.change(model, words.resolve(word), between=between, top=8)
            answer |= {"asked": {"word": words.entry(own.word)}, "map": path(own)}
            answer["word"] = dataclasses.asdict(own)
        return answer

    # Every word's test, which the first request would wait for.
    with contextlib.suppress(InputError):
        changes(model.rows.keys[0])


def _add_senses(app: FastAPI, model: Model, words: Directory) -> None:
    @app.get("/api/senses")
    def senses_of(word: str, sentence: Text = "") -> Json:
        word = words.resolve(word)
        return {
            "asked": {"word": words.entry(word)},
            "too_rare": bool(model.rows.frequencies[model.rows.locate([word])[0]] < FEWEST_USES),
            "senses": [
                {
                    "probability": x.probability,
                    "share": x.share,
                    "results": _scored(words, x.neighbours),
                }
                for x in senses.senses(model, word, sentence or None, top=8)
            ],
        }
