"""How good and how quick `embed` is, and whether its four forms agree.

    python -m benchmarks.text.embedding MODEL BENCHMARKS [--corpus FILE] [--fasttext MODEL.bin]

BENCHMARKS holds `EN-RW-STANFORD.txt` and `stsb-dev.csv`. The corpus's first lines are timed too.
"""

import argparse
import itertools
import statistics
import tempfile
import time
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fsspec
import numpy as np
from scipy import stats

import trainer
from trainer.cli.main import main as lambert
from trainer.cli.output import print_table
from trainer.evaluation import evaluate
from trainer.evaluation.words.benchmarks import read_benchmark
from trainer.exports import keyed_vectors, text_layer
from trainer.model import sphere

# How many of the corpus's lines are timed.
_LINES = 5000


def correlation(path: Path, vector: Callable[[str], np.ndarray], measure: Any) -> float:
    """Over all pairs. One with zeros has the cosine 0."""
    pairs = read_benchmark(str(path), "utf-8")
    units = sphere.unit(np.array([[vector(text) for text in pair] for pair in pairs.words]))
    return float(measure(np.vecdot(units[:, 0], units[:, 1]), pairs.ratings).statistic)


def quality(model: Any, words: Path, sentences: Path, fasttext: str | None) -> list[list[Any]]:
    """A row for each way to get a vector: its correlations on the words and on the sentences."""
    split = model.rows.word_rules.split

    def correlations(vector: Callable[[str], np.ndarray]) -> list[float]:
        return [
            correlation(words, vector, stats.spearmanr),
            correlation(sentences, vector, stats.pearsonr),
        ]

    def evaluated(vectors: Any) -> list[float]:
        report = evaluate(vectors, [words, sentences], guess=True, resamples=0)
        return [report[words.stem].score, report[sentences.stem].pearson]

    def plain_sum(text: str) -> np.ndarray:
        return model[[word for word in split(text) if word in model]].sum(axis=0)

    rows = [["the sum of the known words", *correlations(plain_sum)], ["embed", *evaluated(model)]]
    if not fasttext:
        return rows
    from gensim.models.fasttext import load_facebook_vectors

    theirs = load_facebook_vectors(fasttext)
    rows.append(["fastText", *correlations(lambda text: theirs.get_sentence_vector(split(text)))])

    needed = [word for text in texts_in(words) + texts_in(sentences) for word in split(text)]
    keys = list(dict.fromkeys([*theirs.index_to_key, *needed]))
    centred = theirs[keys] - theirs.vectors.mean(axis=0)
    rows.append(["the same, centred and with our weights", *evaluated((keys, centred))])
    return rows


def texts_in(benchmark: Path) -> list[str]:
    """Both texts of each of a benchmark's pairs."""
    return [text for pair in read_benchmark(str(benchmark), "utf-8").words for text in pair]


def seconds(job: Callable[[], object]) -> float:
    """The median of five runs, after one that warms up."""
    times = []
    for _ in range(6):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def speed(model: Any, texts: list[str]) -> list[Any]:
    """gensim gets its words split off the clock, and skips unseen ones."""
    keyed = keyed_vectors(model)
    split = [model.rows.word_rules.split(text) or [""] for text in texts]
    theirs = seconds(lambda: [keyed.get_mean_vector(words) for words in split])
    ours = seconds(lambda: model.embed(texts))
    return [sum(map(len, split)), ours, theirs, theirs / ours]


def differences(model: Any, texts: list[str]) -> dict[str, float]:
    """Each form's largest departure from Python's."""
    import tensorflow as tf

    texts = [unicodedata.normalize("NFC", text) for text in texts]
    with tempfile.TemporaryDirectory() as folder:
        file, out = Path(folder, "texts.txt"), Path(folder, "vectors.npy")
        file.write_text("".join(f"{text}\n" for text in texts), "utf-8")
        lambert(["embed", str(model.path), str(file), "--out", str(out)])
        forms = {"lambert embed": np.load(out)}
    served = tf.saved_model.load(model.path)
    forms["signature"] = served.signatures["embed"](texts=tf.constant(texts))["vectors"]
    forms["text_layer"] = text_layer(model, pooled=True)(tf.constant(texts))
    expected = model.embed(texts)
    return {name: float(np.abs(vectors - expected).max()) for name, vectors in forms.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("benchmarks", type=Path)
    parser.add_argument("--corpus")
    parser.add_argument("--fasttext", metavar="MODEL.bin")
    arguments = parser.parse_args()
    model = trainer.load(arguments.model)
    words = arguments.benchmarks / "EN-RW-STANFORD.txt"
    sentences = arguments.benchmarks / "stsb-dev.csv"
    rows = quality(model, words, sentences, arguments.fasttext)
    print_table(["vectors", "Rare Words, Spearman", "STS, Pearson"], rows)

    texts = {"STS sentences": texts_in(sentences)}
    if arguments.corpus:
        with fsspec.open(arguments.corpus, "rt", compression="infer", encoding="utf-8") as file:
            texts["corpus lines"] = [line.rstrip("\n") for line in itertools.islice(file, _LINES)]
    print()
    rows = [[name, *speed(model, group)] for name, group in texts.items()]
    print_table(["texts", "words", "embed, seconds", "gensim", "ratio"], rows)
    print()
    found = differences(model, [text for group in texts.values() for text in group])
    print_table(["form", "largest difference"], [[name, f"{x:.1e}"] for name, x in found.items()])


if __name__ == "__main__":
    main()
