"""The SavedModel's signatures for whole texts."""

from typing import Any

import tensorflow as tf

from trainer.model.factorization import Factorization
from trainer.model.serving.lookup import Lookup, Outputs, signature, strings
from trainer.model.serving.tokens import true_indices
from trainer.text.graph import TextGraph, arrays_of


def text_signatures(model: Factorization, lookup: Lookup) -> dict[str, Any]:
    """`embed` and `sentences`, for a model of text."""
    for name, array in arrays_of(model.rows.lexicon).items():
        lookup.add_table(f"lexicon.{name}", array)
    tokenizer = lookup.tokenizer()

    def embed(texts: tf.Tensor) -> Outputs:
        """The unit vectors that `Model.embed` gives."""
        vectors = lookup.table("rows.vectors")
        norms = lookup.table("rows.norms")
        graph = TextGraph(tokenizer, lookup.tables_under("lexicon."), vectors, norms)
        return {"vectors": graph.embed(texts)}

    def sum_words(sentences: tf.Tensor) -> Outputs:
        """The sum of the known words' vectors, divided by the root of their number."""
        _, owners, positions = tokenizer.words(sentences)
        known = true_indices(positions >= 0)
        vectors = tf.sparse.segment_sqrt_n(
            lookup.table("rows.vectors"),
            tf.gather(positions, known),
            tf.gather(owners, known),
            num_segments=tf.size(sentences),
        )
        return {"vectors": vectors}

    return {
        "sentences": signature(sum_words, strings("sentences")),
        "embed": signature(embed, strings("texts")),
    }
