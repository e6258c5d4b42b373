"""The signatures of periods and senses. `query.periods` and `query.senses` have them for arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from trainer.model.factorization import Factorization
from trainer.model.serving.lookup import Lookup, Outputs, signature, strings
from trainer.model.serving.tokens import Tokenizer, lists_of_items
from trainer.usage.periods.queries import period_names
from trainer.usage.periods.timeline import Timeline
from trainer.usage.senses.mixtures import SENSE_WEIGHT, TOPIC_WEIGHT, Mixtures
from trainer.usage.uses import UNPLACED, WINDOWS

Tables = Mapping[str, tf.Tensor]


def usage_signatures(model: Factorization, lookup: Lookup) -> dict[str, Any]:
    """`period_vectors` and `sense_vectors`, if the model has those. The text stays out of them."""
    signatures = {}

    def paired(keys: tf.Tensor, others: tf.Tensor) -> list[tf.Tensor]:
        """The keys' positions, and the others. A single one of either is paired with all."""
        shape = tf.broadcast_dynamic_shape(tf.shape(keys), tf.shape(others))
        return [tf.broadcast_to(x, shape) for x in (lookup.find("rows", keys), others)]

    def in_periods(keys: tf.Tensor, periods: tf.Tensor) -> Outputs:
        return {"vectors": period_vectors(lookup.tables_under(""), *paired(keys, periods))}

    def in_sentences(keys: tf.Tensor, sentences: tf.Tensor) -> Outputs:
        tables, tokenizer = lookup.tables_under(""), lookup.tokenizer()
        return {"vectors": sense_vectors(tables, tokenizer, *paired(keys, sentences))}

    if model.part(Timeline):
        lookup.add_stored("timeline.offsets", "timeline.turns")
        names = np.array([name.encode() for name in period_names(model)], object)
        lookup.add_table("timeline.names", names)
        signatures["period_vectors"] = signature(in_periods, strings("keys"), strings("periods"))
    if model.part(Mixtures):
        lookup.add_stored("mixtures.")
        near, far = model.rows.lexicon.context_weights, model.rows.lexicon.weights[:-1]
        ones = np.ones_like(near)
        lookup.add_table("mixtures.weights", np.stack([near, ones, ones, far], axis=1))
        signatures["sense_vectors"] = signature(in_sentences, strings("keys"), strings("sentences"))
    return signatures


def period_vectors(tables: Tables, words: tf.Tensor, periods: tf.Tensor) -> tf.Tensor:
    """`words` are positions or -1. An unknown word or period gets zeros."""
    matches = periods[:, None] == tables["timeline.names"]
    cells = tf.stack([tf.argmax(tf.cast(matches, tf.int32), 1), tf.maximum(words, 0)], axis=1)
    moves = tf.gather_nd(tables["timeline.offsets"], cells) @ tables["timeline.turns"][0]
    is_known = tf.reduce_any(matches, 1) & (words >= 0)
    return tf.where(is_known[:, None], tf.gather(tables["rows.vectors"], cells[:, 1]) + moves, 0.0)


def sense_vectors(
    tables: Tables, tokenizer: Tokenizer, words: tf.Tensor, sentences: tf.Tensor
) -> tf.Tensor:
    """`words` are positions or -1. An unknown word gets zeros."""
    size, known = tf.size(words, tf.int64), tf.maximum(words, 0)
    uses, topics = _read(tables, tokenizer, words, sentences)
    first, end = (tf.gather(tables["mixtures.starts"], known + more) for more in (0, 1))
    splits, senses = tf.raw_ops.RaggedRange(starts=first, limits=end, deltas=tf.ones_like(size))
    owners = lists_of_items(splits)

    def of_senses(name: str) -> tf.Tensor:
        return tf.gather(tables[f"mixtures.{name}"], senses)

    own = tf.gather(uses, owners)
    logits = tf.reduce_sum(of_senses("slopes") * own, 1) + of_senses("intercepts")
    logits = tf.where(tf.reduce_any(own != 0, 1), logits, tf.math.log(of_senses("shares")))
    chances = tf.exp(logits - tf.gather(tf.math.unsorted_segment_max(logits, owners, size), owners))
    chances /= tf.gather(tf.math.unsorted_segment_sum(chances, owners, size), owners)
    mixed = tf.math.unsorted_segment_sum(chances[:, None] * of_senses("vectors"), owners, size)
    vectors = tf.gather(tables["rows.vectors"], known)
    vectors += SENSE_WEIGHT * tf.where((end > first)[:, None], mixed - vectors, 0.0)
    vectors += TOPIC_WEIGHT * tf.gather(tables["rows.norms"], known)[:, None] * topics
    return tf.where(words[:, None] >= 0, vectors, 0.0)


def _read(
    tables: Tables, tokenizer: Tokenizer, words: tf.Tensor, sentences: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """`[n, axes]` uses and `[n, dim]` topics, of length 1 or 0."""
    found, size, reach = (
        tokenizer.tokens(sentences),
        tf.size(words, tf.int64),
        WINDOWS.shape[1] // 2,
    )
    kept = tf.reshape(tf.where(found.positions >= 0), [-1])
    tokens, owners = tf.gather(found.positions, kept), tf.gather(found.owners, kept)
    is_word = tokens == tf.gather(words, owners)
    # For each token, the sentence of those at each offset before it that are their sentence's word.
    marks = tf.pad(tf.where(is_word, owners, -1), [[reach, reach]], constant_values=-1)
    around = tf.gather(marks, tf.range(tf.size(tokens))[:, None] + tf.range(2 * reach, -1, -1))
    near = tf.cast(around == owners[:, None], tf.float32) @ WINDOWS.T
    has_word = tf.math.unsorted_segment_sum(tf.cast(is_word, tf.int32), owners, size) > 0
    weights = tf.where(tf.gather(has_word, owners)[:, None], near, UNPLACED)
    weights = tf.where(is_word[:, None], 0.0, weights)
    weights *= tf.gather(tables["mixtures.weights"], tokens)
    units = (
        tf.gather(tables["rows.vectors"], tokens) / tf.gather(tables["rows.norms"], tokens)[:, None]
    )
    terms = weights[:, :, None] * (units - tables["mixtures.centre"])[:, None]
    sums = tf.math.unsorted_segment_sum(terms, owners, size)
    uses = tf.einsum("npd,pda->na", sums[:, :-1], tables["mixtures.basis"])
    return tf.math.l2_normalize(uses, axis=1), tf.math.l2_normalize(sums[:, -1], axis=1)
