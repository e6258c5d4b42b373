import itertools

import numpy as np
import pytest

import trainer
from trainer.fit.spelling import add_spelling
from trainer.model import sphere

pytestmark = pytest.mark.quick

STEMS = ["walk", "talk", "jump", "paint", "grüß", "खेल", "banana", "climb", "dream", "shout"]
WORDS = [stem + ending for stem, ending in itertools.product(STEMS, ["", "s", "ed", "ing", "er"])]


def ngrams(word):
    marked = f" {word} "
    return {marked[at : at + n] for n in range(3, 7) for at in range(len(marked) - n + 1)}


def test_it_equals_the_definition_and_takes_noise_away():
    random = np.random.default_rng(0)
    truth = np.repeat(random.normal(size=(len(STEMS), 12)), 5, axis=0)
    vectors = (truth + random.normal(size=truth.shape)).astype(np.float32)
    units, guesses = sphere.unit(vectors), np.zeros_like(vectors)
    for own, word in enumerate(WORDS):
        sharers = [
            [n for n, other in enumerate(WORDS) if n != own and gram in ngrams(other)]
            for gram in ngrams(word)
        ]
        means = [units[some].sum(axis=0) / (len(some) + 3) for some in sharers if some]
        guesses[own] = np.sum(means, axis=0) / np.sqrt(len(means))
    slope = np.vdot(guesses, units) / np.vdot(guesses, guesses)
    expected = vectors + 0.5 * slope * guesses * sphere.norms(vectors)[:, None]

    add_spelling(WORDS, vectors, 0.5)
    np.testing.assert_allclose(vectors, expected, atol=1e-4)
    after, before = (np.vecdot(x, sphere.unit(truth)).mean() for x in (sphere.unit(vectors), units))
    assert after > before + 0.03


@pytest.mark.parametrize("words", [[f"item{n}" for n in range(2000)], ["a", "b"], ["a"]])
def test_spelling_that_says_nothing_moves_nothing(words):
    vectors = np.random.default_rng(0).normal(size=(len(words), 50)).astype(np.float32)
    before = vectors.copy()
    add_spelling(words, vectors, 1.0)
    assert np.vecdot(sphere.unit(vectors), sphere.unit(before)).min() > 0.995


def test_it_is_the_default_for_text_unless_a_factor_is_named(text_counts):
    def weight(counts, **options):
        factors = trainer.MatrixFactorization(counts, dim=4, **options).factorization()
        return factors.specification.options["spelling"]

    assert weight(text_counts) > 0
    assert not weight(text_counts, vectors="word")
    with pytest.raises(trainer.InputError, match="text only"):
        weight(trainer.count_table(np.eye(3)), spelling=1.0)
