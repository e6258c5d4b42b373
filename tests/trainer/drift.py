"""A corpus in three periods, and its model, each made once a process. Do not change them.

`mouse` goes from the beasts to the metals, and `bank` is a fruit or a river throughout. `blog`
occurs only at the end, and `dodo` in too few speeches for a test.
"""

import functools

import numpy as np
import pandas as pd

import trainer
from tests.conftest import TOPICS
from tests.sharing import made_once

OPTIONS = {"text_column": "text", "periods": "year", "cuts": [1900, 2000], "document": "speech"}
TRAINING = {"dim": 8, "epochs": 48}
PERIODS = ["..1900", "1900..2000", "2000.."]


@functools.cache
def speeches():
    """A frame of 120 speeches, each of 40 rows of text."""
    random = np.random.default_rng(0)
    filler = [f"w{n}" for n in range(60)]
    zipf = 1 / np.arange(1, 61)
    rows = []
    for speech in range(120):
        period = speech % 3
        for _ in range(40):
            topic = random.choice(list(TOPICS))
            words = [
                *random.choice(TOPICS[topic], 4),
                *random.choice(filler, 5, p=zipf / zipf.sum()),
            ]
            probabilities = {
                "mouse": {"beast": 1 - period / 2, "metal": period / 2}.get(topic, 0) / 2,
                "bank": {"fruit": 0.6, "river": 0.3}.get(topic, 0),
                "blog": (topic == "metal" and period == 2) / 4,
                "dodo": topic == "beast" and speech < 9,
            }
            words += [
                word for word, probability in probabilities.items() if random.random() < probability
            ]
            year = 1850 + 85 * period + speech // 3
            rows.append((f"s{speech}", year, " ".join(random.permutation(words))))
    return pd.DataFrame(rows, columns=["speech", "year", "text"])


@functools.cache
def counts_path():
    def fill(folder):
        trainer.count_text(speeches(), folder / "counts", senses=3, **OPTIONS)

    return made_once("speech-counts", fill) / "counts"


@functools.cache
def model():
    def fill(folder):
        trainer.train(counts_path(), folder / "model", **TRAINING)

    return trainer.load(made_once("speeches", fill) / "model")
