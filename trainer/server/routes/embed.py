"""`/embed`: a vector for each text."""

from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from trainer.queries import Model
from trainer.server.routes import Question, Route

_MOST_TEXTS = 1000


class EmbedQuestion(Question):
    """One string, or a list of texts. Each of those is a string, or a list of tokens."""

    texts: str | Annotated[list[str | list[str]], Meta(max_length=_MOST_TEXTS)]


class Embeddings(msgspec.Struct):
    """A unit vector for each text of a list, or one vector for one string."""

    vectors: list[list[float] | float]
    empty: Annotated[
        list[int],
        Meta(description="The positions of the texts with no usable word. Their vectors are 0."),
    ]


class Embed(Route):
    question = EmbedQuestion
    result = Embeddings

    def __init__(self, model: Model) -> None:
        self._model = model
        self.description = f"A unit vector of {model.dim} numbers for each text."
        self.example = {"texts": ["The first text.", "And a second."]}

    def warm_up(self) -> None:
        unseen_word = self._model.rows.keys[0] + "qzxq"
        self._model.embed([unseen_word, "café"])  # builds the index of spellings

    def answer(self, question: EmbedQuestion) -> Embeddings:
        vectors = self._model.embed(question.texts)
        is_empty = ~np.atleast_2d(vectors).any(axis=1)
        return Embeddings(vectors.tolist(), np.flatnonzero(is_empty).tolist())


def route_for(model: Model) -> Route:
    """The route of a model of text."""
    model.specification.kind.require_text("It")
    return Embed(model)
