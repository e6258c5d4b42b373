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

_LINES = 5000


def correlation(path: Path, vector: Callable[[str], np.ndarray], measure: Any) -> float:
    """Over all pairs. One with zeros has the cosine 0."""
    pairs = read_benchmark(str(path), "utf-8")
    units = sphere.unit(np.array([[vector(text) for text in pair] for pair in pairs.words]))
    return float(measure(np.vecdot(units[:, 0], units[:, 1]), pairs.ratings).statistic)


def quality(model: Any, words: Path, sentences: Path, fasttext: str | None) -> list[list[Any]]:
    split = model.rows.word_rules.split

    def figures(vector: Callable[[str], np.ndarray]) -> list[float]:
        both = zip((words, sentences), (stats.spearmanr, stats.pearsonr), strict=True)
        return [correlation(path, vector, measure) for path, measure in both]

    def evaluated(vectors: Any) -> list[float]:
        report = evaluate(vectors, [words, sentences], guess=True, resamples=0)
        return [report[words.stem].score, report[sentences.stem].pearson]

    def plain_sum(text: str) -> np.ndarray:
        return model[[word for word in split(text) if word in model]].sum(axis=0)

    rows = [["the sum of the known words", *figures(plain_sum)], ["embed", *evaluated(model)]]
    if fasttext:
        from gensim.models.fasttext import load_facebook_vectors

        theirs = load_facebook_vectors(fasttext)
        rows.append(["fastText", *figures(lambda text: theirs.get_sentence_vector(split(text)))])
        pairs = [
            pair for own in (words, sentences) for pair in read_benchmark(str(own), "utf-8").words
        ]
        needed = (word for pair in pairs for text in pair for word in split(text))
        keys = list(dict.fromkeys([*theirs.index_to_key, *needed]))
        centred = theirs[keys] - theirs.vectors.mean(axis=0)
        rows.append(["the same, centred and with our weights", *evaluated((keys, centred))])
    return rows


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
    theirs = seconds(lambda: [keyed.get_mean_vector(own) for own in split])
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
    words, sentences = (
        arguments.benchmarks / own for own in ("EN-RW-STANFORD.txt", "stsb-dev.csv")
    )
    rows = quality(model, words, sentences, arguments.fasttext)
    print_table(["vectors", "Rare Words, Spearman", "STS, Pearson"], rows)

    pairs = read_benchmark(str(sentences), "utf-8").words
    texts = {"STS sentences": [text for pair in pairs for text in pair]}
    if arguments.corpus:
        with fsspec.open(arguments.corpus, "rt", compression="infer", encoding="utf-8") as file:
            texts["corpus lines"] = [line.rstrip("\n") for line in itertools.islice(file, _LINES)]
    print()
    rows = [[name, *speed(model, own)] for name, own in texts.items()]
    print_table(["texts", "words", "embed, seconds", "gensim", "ratio"], rows)
    print()
    found = differences(model, [text for own in texts.values() for text in own])
    print_table(["form", "largest difference"], [[name, f"{x:.1e}"] for name, x in found.items()])


if __name__ == "__main__":
    main()
