"""The three figures by which the benchmarks judge word vectors."""

from pathlib import Path
from typing import Any

from trainer.evaluation import Report, evaluate

SIMILARITY = ("EN-WS-353-SIM", "EN-WS-353-REL", "bruni_men", "EN-RW-STANFORD", "EN-SIMLEX-999")
ANALOGIES = ("questions-words", "msr")
FIGURES = ("similarity", "Google", "MSR")


def score(vectors: Any, folder: Path, sets: tuple = SIMILARITY + ANALOGIES, **options) -> Report:
    """Evaluates vectors on some sets, each of which `folder` holds as NAME.txt."""
    return evaluate(vectors, [folder / f"{name}.txt" for name in sets], **options)


def figures(report: Report) -> list[float]:
    """The mean similarity and the two analogy scores, in the order of `FIGURES`."""
    return [report.mean_similarity, *(report[name].score for name in ANALOGIES)]
