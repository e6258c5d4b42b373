"""Plugs phrases, embedding and search into the core."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from trainer.component import Component
from trainer.config import Config
from trainer.model.factorization import Factorization
from trainer.model.side import Side
from trainer.text import embedding
from trainer.text.options import PhraseOptions
from trainer.text.search import methods

if TYPE_CHECKING:
    from trainer.counting.text.steps import CountingStep
    from trainer.model.serving.lookup import Lookup


class Text(Component):
    """It stores nothing: all that it needs follows from the keys and their frequencies."""

    counting_options = (PhraseOptions,)

    def counting_step(self, config: Config) -> CountingStep | None:
        """Finds phrases, under `--phrases`."""
        if not config[PhraseOptions].phrases:
            return None
        from trainer.text.counting import FindPhrases

        return FindPhrases(config.counting.min_count or 0)

    def signatures(self, model: Factorization, lookup: Lookup) -> Mapping[str, Any]:
        """`embed` and `sentences`, for a model of text."""
        if not model.specification.word_rules:
            return {}
        from trainer.text.signatures import text_signatures

        return text_signatures(model, lookup)


class Queries(Factorization):
    """A loaded model's methods for whole texts."""

    embed = embedding.embed
    similarity = embedding.similarity
    index = methods.index
    search = methods.search

    def guess_vectors(self, side: Side, texts: Sequence[str]) -> np.ndarray:
        """The `[texts, dim]` unit vectors that `similar(guess=True)` takes for unknown keys."""
        embedding.words_of(self)  # refuses a model of a table
        vectors = [embedding.query_vector(side, text) for text in texts]
        return np.reshape(vectors, (len(texts), self.dim))
