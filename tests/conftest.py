import gc
import os

import numpy as np
import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Test processes share the cores, and XLA's threads spin while they wait for each other.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Processes that run the same job load each other's compiled programs.
if shared := os.environ.get("LAMBERT_TEST_FOLDER"):
    os.environ.setdefault("TF_XLA_FLAGS", f"--tf_xla_persistent_cache_directory={shared}/programs")
# Tracing makes millions of objects that stay, and every full collection would visit them all.
gc.set_threshold(100_000)

TOPICS = {
    "fruit": ["apple", "pear", "plum", "grape", "melon", "peach"],
    "metal": ["iron", "zinc", "gold", "lead", "tin", "copper"],
    "river": ["nile", "rhine", "volga", "seine", "ganges", "danube"],
    "beast": ["wolf", "bear", "lynx", "otter", "stoat", "badger"],
}


@pytest.fixture(scope="session")
def topics():
    return TOPICS


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Lines that each keep to one topic, among common words and a long tail of rare ones."""
    random = np.random.default_rng(0)
    filler = [f"w{n}" for n in range(80)]
    zipf = 1 / np.arange(1, 81)
    lines = []
    for _ in range(3000):
        topic = list(TOPICS.values())[random.integers(len(TOPICS))]
        words = [*random.choice(topic, 4), *random.choice(filler, 6, p=zipf / zipf.sum())]
        lines.append(" ".join(random.permutation(words)))
    path = tmp_path_factory.mktemp("corpus") / "corpus.txt"
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture(scope="session")
def text_counts(corpus):
    import trainer

    return trainer.count_text([corpus], window=5)


@pytest.fixture(scope="session")
def stored_counts(text_counts, tmp_path_factory):
    path = tmp_path_factory.mktemp("stored") / "counts"
    text_counts.save(path)
    return path
