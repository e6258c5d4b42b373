"""Reads and compares recommendations, from Python and from a SavedModel."""

import pytest
import tensorflow as tf


def keys(answers):
    return [key for key, *_ in answers]


def assert_same(ours, theirs, tolerance=1e-4):
    """Two lists of `(key, score)` have the same keys in the same order, and close scores."""
    assert keys(ours) == keys(theirs)
    expected = [score for _, score in theirs]
    assert [score for _, score in ours] == pytest.approx(expected, abs=tolerance)


def call(served, signature, **inputs):
    """The outputs of a loaded SavedModel's signature, as arrays."""
    tensors = {name: tf.constant(value) for name, value in inputs.items()}
    return {name: value.numpy() for name, value in served.signatures[signature](**tensors).items()}


def ranking(outputs, query):
    """One query's `(key, score)` list among the outputs of a signature."""
    is_of_query = outputs["queries"] == query
    found = [key.decode() for key in outputs["keys"][is_of_query]]
    return list(zip(found, outputs["scores"][is_of_query], strict=True))
