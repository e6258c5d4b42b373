"""Made-up prose, and what counting it must give."""

import random
import re

import trainer
from tests.trainer.reading.conftest import cells

_WHO = ["The baker", "A young sailor", "Our neighbour", "Nobody", "The lighthouse keeper's cat"]
_DID = ["repaired", "sold", "never understood", "remembered", "photographed", "hid"]
_WHAT = ["the harbour wall", "an umbrella", "a well-known recipe", "everything", "the information"]


def sentences(count, seed=0):
    pick = random.Random(seed).choice
    return [f"{pick(_WHO)} {pick(_DID)} {pick(_WHAT)}{pick('..!?')}" for _ in range(count)]


def paragraphs(count):
    return [" ".join(sentences(3 + seed % 6, seed)) for seed in range(count)]


def read_pairs(source, **options):
    """Each pair's count in a text."""
    return cells(trainer.count_text(source, min_count=1, threads=1, **options))


def pairs_of(lines):
    """The same for lines of plain words, without any reader."""
    tokens = [re.findall(r"\w+(?:'\w+)?", line) for line in lines]
    return cells(trainer.count_tokens(tokens, min_count=1, threads=1))
