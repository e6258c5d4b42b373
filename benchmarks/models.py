"""Trains every model on the same counts, and scores it.

    python -m benchmarks.models COUNTS BENCHMARKS [--models swivel glove] [--dim 300]

COUNTS is from `lambert count`. BENCHMARKS is a folder with the sets that `benchmarks.quality`
names. Each model is trained by `lambert train` in a process of its own. So that the likelihoods
alone are compared, every cell is scored and spelling is not used.
"""

import argparse
import dataclasses
import tempfile
from pathlib import Path

from benchmarks import quality
from benchmarks.processes import LAMBERT, Usage, measure
from trainer.cli.output import print_table
from trainer.evaluation import Report

MODELS = ("lmf", "swivel", "glove", "poisson", "negbin", "sgns", "skipgram", "svd")


@dataclasses.dataclass(frozen=True)
class Run:
    """A model's scores, its analogies by 3CosMul, and the time and memory of its training."""

    scores: Report
    by_3cosmul: Report
    usage: Usage


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments that all the benchmarks of word vectors take."""
    parser.add_argument("counts")
    parser.add_argument("benchmarks", type=Path)
    parser.add_argument("--dim", type=int, default=300)


def run(model: str, arguments: argparse.Namespace) -> Run:
    """Trains one model in a new process, and scores it."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "model")
        options = ["--model", model, "--dim", arguments.dim, "--spelling", 0, "--out", out]
        if model != "svd":
            options += ["--mode", "dense", "--power", 0.4]
        usage = measure(*LAMBERT, "train", arguments.counts, *options)
        by_3cosmul = quality.score(out, arguments.benchmarks, quality.ANALOGIES, method="3cosmul")
        return Run(quality.score(out, arguments.benchmarks), by_3cosmul, usage)


def print_runs(runs: dict[str, Run]) -> None:
    """Prints a row for each model."""
    rows = []
    for model, result in runs.items():
        by_3cosmul = [result.by_3cosmul[name].score for name in quality.ANALOGIES]
        usage = round(result.usage.seconds), result.usage.gigabytes
        rows.append([model, *quality.figures(result.scores), *by_3cosmul, *usage])
    print_table(["model", *quality.FIGURES, "Google mul", "MSR mul", "seconds", "peak GB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    arguments = parser.parse_args()
    print_runs({model: run(model, arguments) for model in arguments.models})


if __name__ == "__main__":
    main()
