"""Trains each method once, and scores its vectors."""

import dataclasses
import itertools
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import trainer
from benchmarks import quality
from benchmarks.processes import LAMBERT, Usage, measure
from trainer.evaluation.words.vector_files import read_vectors
from trainer.fit.vectors import rebalancing

CORES = len(os.sched_getaffinity(0))

# Each stage of `lambert train`, and the line of its output that ends it.
STAGES = {"count": "Counted", "set up": "Training", "train": "Epoch"}

GENSIM = """
import sys
from gensim.models import Word2Vec
text, out, sg, *numbers = sys.argv[1:]
dim, min_count, epochs, cores = map(int, numbers)
model = Word2Vec(
    corpus_file=text, sg=sg == "sg", alpha=0.025 if sg == "sg" else 0.05, vector_size=dim,
    window=10, min_count=min_count, negative=5, sample=1e-4, epochs=epochs, workers=cores,
)
model.wv.save_word2vec_format(out, binary=True)
"""


@dataclasses.dataclass(frozen=True)
class Job:
    """What all runs on one `text` share. `benchmarks` is the folder of the sets."""

    text: Path
    tokens: int
    benchmarks: Path
    dim: int
    min_count: int

    @property
    def folder(self) -> Path:
        """Where the runs write."""
        return self.text.parent


@dataclasses.dataclass(frozen=True)
class Point:
    """One run's cost and quality.

    Attributes:
        effort: our preset, or a peer's epochs.
        variant: what was done to the vectors; empty for those that the method gives.
        figures, sets: the scores that `quality.FIGURES` and `quality.SIMILARITY` name.
        stages: the seconds of each stage of one of our runs.
    """

    tokens: int
    method: str
    effort: str | int
    variant: str
    seconds: float
    gigabytes: float
    figures: list[float]
    sets: list[float]
    stages: dict[str, float]


def run(job: Job, method: str, effort: str | int, seeds: int) -> Iterator[Point]:
    """Two points for each run: ours once for each seed, and a peer once."""

    def point(usage: Usage, vectors: object, variant: str, stages: dict[str, float]) -> Point:
        scores = quality.score(vectors, job.benchmarks, resamples=0)
        sets = [scores[name].score for name in quality.SIMILARITY]
        measured = usage.seconds, usage.gigabytes, quality.figures(scores), sets
        return Point(job.tokens, method, effort, variant, *measured, stages)

    program, _, mode = method.partition("-")
    if not mode:
        for seed in range(seeds):
            usage = _ours(job, method, effort, seed)
            times = _stage_seconds(usage)
            yield point(usage, job.folder / "model", "", times)
            yield point(usage, _without_spelling(job.folder / "model"), "no spelling", times)
        return
    usage, path = _gensim(job, mode, effort) if program == "gensim" else _fasttext(job, effort)
    words, vectors = read_vectors(str(path), "utf-8", None)
    yield point(usage, (words, vectors), "", {})
    yield point(usage, (words, vectors - np.mean(vectors, axis=0)), "centred", {})


def _stage_seconds(usage: Usage) -> dict[str, float]:
    ends = [0, *map(usage.when, STAGES.values()), usage.seconds]
    stages = zip([*STAGES, "save"], itertools.pairwise(ends), strict=True)
    return {name: end - start for name, (start, end) in stages}


def _ours(job: Job, model: str, preset: str | int, seed: int) -> Usage:
    options = ["--min-count", job.min_count, "--dim", job.dim, "--out", job.folder / "model"]
    options += ["--model", model, "--preset", preset, "--seed", seed]
    return measure(*LAMBERT, "train", job.text, *options)


def _without_spelling(path: Path) -> tuple[list[str], np.ndarray]:
    """The vectors that `--spelling 0` gives, from the same factors."""
    model = trainer.load(path)
    options = model.config.vectors
    theta, beta = model.rows.factors, model.columns.factors
    row_transform, column_transform = rebalancing(theta, beta, options.power)
    vectors = theta @ row_transform + options.context_weight * beta @ column_transform
    return model.rows.keys, vectors - vectors.mean(axis=0)


def _gensim(job: Job, mode: str, epochs: str | int) -> tuple[Usage, Path]:
    out = job.folder / "gensim.bin"
    arguments = job.text, out, mode, job.dim, job.min_count, epochs, CORES
    return measure(sys.executable, "-c", GENSIM, *arguments), out


def _fasttext(job: Job, epochs: str | int) -> tuple[Usage, Path]:
    """Skip-gram, with its subwords of 3 to 6 letters, and its other defaults."""
    options = ["-input", job.text, "-output", job.folder / "fasttext", "-thread", CORES]
    options += ["-dim", job.dim, "-minCount", job.min_count, "-ws", 10, "-epoch", epochs]
    return measure("fasttext", "skipgram", *options, "-verbose", 0), job.folder / "fasttext.vec"
