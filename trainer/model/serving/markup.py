"""Does for tensors what `reading.text.markup` does for strings, by the same rules."""

import html
import html.entities
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from trainer.reading.text.markup import AFTER_ENTITIES, BEFORE_ENTITIES, ENTITY, Rule

_SEPARATOR = "\x1f"  # a space to every tokenizer
_MOST_DIGITS = 7
_NAMED = {f"&{name}": text for name, text in html.entities.html5.items() if name.endswith(";")}
# HTML takes the numbers from 128 to 159 for those of Windows' code page.
_FIRST_CODES = [ord(html.unescape(f"&#{code};") or " ") for code in range(160)]


def plain(texts: tf.Tensor) -> tf.Tensor:
    """The prose of `[n]` texts."""
    return _replaced(_unescaped(_replaced(texts, BEFORE_ENTITIES)), AFTER_ENTITIES)


def _replaced(texts: tf.Tensor, rules: Sequence[Rule]) -> tf.Tensor:
    for rule in rules:
        texts = tf.strings.regex_replace(texts, rule.pattern, rule.replacement)
    return texts


def _unescaped(texts: tf.Tensor) -> tf.Tensor:
    """Cuts the texts around their entities, replaces those, and joins the parts again."""
    marked = tf.strings.regex_replace(texts, _SEPARATOR, " ")
    marked = tf.strings.regex_replace(marked, ENTITY, rf"{_SEPARATOR}\0{_SEPARATOR}")
    indices, parts, _ = tf.raw_ops.StringSplitV2(input=marked, sep=_SEPARATOR)
    places = tf.where(tf.strings.regex_full_match(parts, ENTITY))
    entities = tf.gather_nd(parts, places)
    is_numbered = tf.strings.substr(entities, 1, 1) == "#"
    characters = tf.where(is_numbered, _by_number(entities), _by_name(entities))
    return tf.raw_ops.UnsortedSegmentJoin(
        inputs=tf.tensor_scatter_nd_update(parts, places, characters),
        segment_ids=tf.gather(indices, 0, axis=1),
        num_segments=tf.size(texts),
    )


def _by_name(entities: tf.Tensor) -> tf.Tensor:
    """The text of each entity such as `&eacute;`. An unknown one stays as it is."""
    distinct, ids = tf.unique(tf.concat([list(_NAMED), entities], 0))
    texts = tf.concat([list(_NAMED.values()), distinct[len(_NAMED) :]], 0)
    return tf.gather(texts, ids[len(_NAMED) :])


def _by_number(entities: tf.Tensor) -> tf.Tensor:
    """The character of each entity such as `&#233;` or `&#xE9;`."""
    entities = tf.strings.lower(entities)
    bases = tf.where(tf.strings.regex_full_match(entities, "&#x.*"), 16, 10)
    padded = tf.strings.regex_replace(entities, r"&#?x?(\w*);", r"\1")
    padded = tf.strings.substr("0" * _MOST_DIGITS + padded, -_MOST_DIGITS, _MOST_DIGITS)
    letters = tf.cast(tf.reshape(tf.io.decode_raw(padded, tf.uint8), [-1, _MOST_DIGITS]), tf.int32)
    digits = letters - tf.where(letters >= ord("a"), ord("a") - 10, ord("0"))
    codes = tf.reduce_sum(digits * bases[:, None] ** np.arange(_MOST_DIGITS)[::-1], axis=1)
    first_codes = tf.gather(_FIRST_CODES, tf.minimum(codes, len(_FIRST_CODES) - 1))
    codes = tf.where(codes < len(_FIRST_CODES), first_codes, codes)
    return tf.raw_ops.UnicodeEncode(
        input_values=codes, input_splits=tf.range(tf.size(codes) + 1), output_encoding="UTF-8"
    )
