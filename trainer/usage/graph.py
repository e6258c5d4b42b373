"""The SavedModel's signatures of periods and senses.

`periods.queries` and `senses.queries` give the same vectors from arrays.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from trainer.model.factorization import Factorization
from trainer.model.serving.lookup import Lookup, Outputs, signature, strings
from trainer.model.serving.tokens import Tokenizer, lists_of_items
from trainer.usage.periods.queries import period_names
from trainer.usage.periods.timeline import Timeline
from trainer.usage.senses.evidence import UNCALIBRATED, Calibration
from trainer.usage.senses.judgement import calibration_of
from trainer.usage.senses.mixtures import SENSE_WEIGHT, TOPIC_WEIGHT, Mixtures
from trainer.usage.uses import TOPIC_REACH, UNPLACED, WINDOWS

Tables = Mapping[str, tf.Tensor]


def usage_signatures(model: Factorization, lookup: Lookup) -> dict[str, Any]:
    """`period_vectors` and `sense_vectors`, if the model has those. The text stays out of them."""
    signatures = {}
    if model.part(Timeline):
        signatures["period_vectors"] = _period_signature(model, lookup)
    if mixtures := model.part(Mixtures):
        signatures["sense_vectors"] = _sense_signature(model, mixtures, lookup)
    return signatures


def _period_signature(model: Factorization, lookup: Lookup) -> Any:
    lookup.add_stored("timeline.offsets", "timeline.turns")
    names = np.array([name.encode() for name in period_names(model)], object)
    lookup.add_table("timeline.names", names)

    def in_periods(keys: tf.Tensor, periods: tf.Tensor) -> Outputs:
        words, periods = _paired(lookup.find("rows", keys), periods)
        return {"vectors": _period_vectors(lookup.tables_under(""), words, periods)}

    return signature(in_periods, strings("keys"), strings("periods"))


def _sense_signature(model: Factorization, mixtures: Mixtures, lookup: Lookup) -> Any:
    names = "starts", "shares", "vectors", "slopes", "intercepts", "centre", "basis"
    lookup.add_stored(*(f"mixtures.{name}" for name in names))
    calibration = calibration_of(mixtures, UNCALIBRATED)
    # What each word counts for by its rarity, in each of the `WINDOWS`.
    nearby = model.rows.lexicon.context_weights
    adjacent = np.ones_like(nearby)
    topic = model.rows.lexicon.weights[:-1]
    lookup.add_table("mixtures.weights", np.stack([nearby, adjacent, adjacent, topic], axis=1))

    def in_sentences(keys: tf.Tensor, sentences: tf.Tensor) -> Outputs:
        words, sentences = _paired(lookup.find("rows", keys), sentences)
        tables = lookup.tables_under("")
        uses, topics = _read_sentences(tables, lookup.tokenizer(), words, sentences)
        return {"vectors": _sense_vectors(tables, calibration, words, uses, topics)}

    return signature(in_sentences, strings("keys"), strings("sentences"))


def _paired(words: tf.Tensor, others: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Both at one length. A single one of either is paired with all of the other."""
    shape = tf.broadcast_dynamic_shape(tf.shape(words), tf.shape(others))
    return tf.broadcast_to(words, shape), tf.broadcast_to(others, shape)


def _period_vectors(tables: Tables, words: tf.Tensor, periods: tf.Tensor) -> tf.Tensor:
    """`[n, dim]` vectors of `[n]` positions or -1. An unknown word or period gets zeros."""
    matches = periods[:, None] == tables["timeline.names"]
    period_indices = tf.argmax(tf.cast(matches, tf.int32), axis=1)
    safe_words = tf.maximum(words, 0)
    offsets = tf.gather_nd(tables["timeline.offsets"], tf.stack([period_indices, safe_words], 1))
    vectors = tf.gather(tables["rows.vectors"], safe_words) + offsets @ tables["timeline.turns"][0]
    is_known = tf.reduce_any(matches, axis=1) & (words >= 0)
    return tf.where(is_known[:, None], vectors, 0.0)


def _sense_vectors(
    tables: Tables, calibration: Calibration, words: tf.Tensor, uses: tf.Tensor, topics: tf.Tensor
) -> tf.Tensor:
    """`[n, dim]` vectors of `[n]` positions or -1. An unknown word gets zeros."""
    safe_words = tf.maximum(words, 0)
    expected, has_senses = _expected_senses(tables, calibration, safe_words, uses, topics)
    vectors = tf.gather(tables["rows.vectors"], safe_words)
    vectors += SENSE_WEIGHT * tf.where(has_senses[:, None], expected - vectors, 0.0)
    vectors += TOPIC_WEIGHT * tf.gather(tables["rows.norms"], safe_words)[:, None] * topics
    return tf.where(words[:, None] >= 0, vectors, 0.0)


def _expected_senses(
    tables: Tables, calibration: Calibration, words: tf.Tensor, uses: tf.Tensor, topics: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The `[n, dim]` means of the words' senses given their uses, and which words have senses."""
    size = tf.size(words, tf.int64)
    firsts = tf.gather(tables["mixtures.starts"], words)
    ends = tf.gather(tables["mixtures.starts"], words + 1)
    splits, senses = tf.raw_ops.RaggedRange(starts=firsts, limits=ends, deltas=tf.ones_like(size))
    queries = lists_of_items(splits)  # for each of `senses`, the index of its word in `words`

    def of_senses(name: str) -> tf.Tensor:
        return tf.gather(tables[f"mixtures.{name}"], senses)

    def over_word(reduce: Any, values: tf.Tensor) -> tf.Tensor:
        return tf.gather(reduce(values, queries, size), queries)

    sense_uses = tf.gather(uses, queries)
    log_shares = tf.math.log(of_senses("shares"))
    fits = tf.reduce_sum(of_senses("slopes") * sense_uses, 1) + of_senses("intercepts") - log_shares
    units = tf.math.l2_normalize(of_senses("vectors"), axis=1)
    topic_scores = tf.reduce_sum(units * tf.gather(topics, queries), 1) * units.shape[1] ** 0.5
    logits = (
        calibration.share_weight * log_shares
        + calibration.fit_weight * fits
        + calibration.topic_weight * topic_scores
    )
    odds = tf.exp(logits - over_word(tf.math.unsorted_segment_max, logits))
    best_fits = over_word(tf.math.unsorted_segment_max, fits)
    trust = tf.sigmoid(calibration.trust_intercept + calibration.trust_slope * best_fits)
    probabilities = trust * odds / over_word(tf.math.unsorted_segment_sum, odds)
    probabilities += (1 - trust) / tf.cast(tf.gather(ends - firsts, queries), tf.float32)

    has_context = tf.reduce_any(sense_uses != 0, axis=1)
    probabilities = tf.where(has_context, probabilities, of_senses("shares"))
    weighted = probabilities[:, None] * of_senses("vectors")
    return tf.math.unsorted_segment_sum(weighted, queries, size), ends > firsts


def _read_sentences(
    tables: Tables, tokenizer: Tokenizer, words: tf.Tensor, sentences: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """`[n, axes]` uses and `[n, dim]` topics, of length 1 or 0."""
    found = tokenizer.tokens(sentences)
    known = tf.reshape(tf.where(found.positions >= 0), [-1])
    tokens = tf.gather(found.positions, known)
    owners = tf.gather(found.owners, known)

    weights = _window_weights(words, tokens, owners) * tf.gather(tables["mixtures.weights"], tokens)
    norms = tf.gather(tables["rows.norms"], tokens)
    centred = tf.gather(tables["rows.vectors"], tokens) / norms[:, None] - tables["mixtures.centre"]
    terms = weights[:, :, None] * centred[:, None]
    sums = tf.math.unsorted_segment_sum(terms, owners, tf.size(words, tf.int64))
    uses = tf.einsum("npd,pda->na", sums[:, :-1], tables["mixtures.basis"])
    topics = sums[:, -1]
    return tf.math.l2_normalize(uses, axis=1), tf.math.l2_normalize(topics, axis=1)


def _window_weights(words: tf.Tensor, tokens: tf.Tensor, owners: tf.Tensor) -> tf.Tensor:
    """`[tokens, 4]` weights in the `WINDOWS` around all the places of each sentence's word.

    Args:
        words: `[n]`, each sentence's word.
        tokens: the known tokens of all sentences, end to end.
        owners: the sentence of each token.
    """
    is_word = tokens == tf.gather(words, owners)
    # Each place of a word is marked with its sentence, so that no window reaches into the next.
    marks = tf.where(is_word, owners, -1)
    marks = tf.pad(marks, [[TOPIC_REACH, TOPIC_REACH]], constant_values=-1)
    centres = tf.range(tf.size(tokens))[:, None] + tf.range(2 * TOPIC_REACH, -1, -1)
    is_at_offset = tf.gather(marks, centres) == owners[:, None]
    placed = tf.cast(is_at_offset, tf.float32) @ WINDOWS.T

    size = tf.size(words, tf.int64)
    has_word = tf.math.unsorted_segment_sum(tf.cast(is_word, tf.int32), owners, size) > 0
    weights = tf.where(tf.gather(has_word, owners)[:, None], placed, UNPLACED)
    return tf.where(is_word[:, None], 0.0, weights)
