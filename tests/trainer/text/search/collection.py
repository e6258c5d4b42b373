"""A model whose topics are known, and texts about them."""

import functools
import random

import numpy as np

from tests.trainer import samples
from tests.trainer.text.test_embedding import in_memory

TOPICS = {
    "money": ["stock", "market", "shares", "price", "trade", "bond", "profit", "loan"],
    "weather": ["rain", "storm", "cloud", "wind", "snow", "frost", "thunder", "drizzle"],
    "power": ["battery", "charge", "cable", "volt", "plug", "socket", "current", "fuse"],
    "fruit": ["banana", "apple", "pear", "plum", "grape", "melon", "peach", "cherry"],
}
KEYS = ["the", "of", "is", *(word for words in TOPICS.values() for word in words)]


def factors():
    """Each word lies near its topic's axis. The stored index needs these very vectors."""
    made = samples.text_factors(KEYS, plain_letters=True, plain_prose=True)
    vectors = made.rows.vectors
    vectors[:] = 0.1 * np.sin(np.arange(vectors.size) ** 2).reshape(vectors.shape)
    vectors[:3, -1] = 1
    for axis, words in enumerate(TOPICS.values()):
        vectors[[KEYS.index(word) for word in words], axis] = 1
    made.rows.frequencies[:3] = 10_000
    return made


@functools.cache
def model():
    return in_memory(factors())


@functools.cache
def model_path():
    return samples.saved(factors())


def texts(count, seed=0):
    """Sentences about money, weather and power in turn, each with some words of no topic."""
    pick = random.Random(seed)
    topics = [TOPICS[name] for name in ("money", "weather", "power")]
    others = [a + b + c for a in "bdgk" for b in "aeiou" for c in ("lt", "mp", "nch", "rd")]
    return [
        "the " + " of ".join(pick.choices(topics[at % 3], k=4) + pick.choices(others, k=at % 7))
        for at in range(count)
    ]


def lines(texts, query, **options):
    return [match.line for match in model().search(texts, query, **options)]
