"""Trains every model on the same counts, with its defaults, and scores it.

    python -m benchmarks.models COUNTS BENCHMARKS [--models swivel glove] [--dim 300]

COUNTS is from `lambert count`. BENCHMARKS is a folder with the files named below. Each model is
trained by `lambert train` in a process of its own, whose processor time and peak memory are shown.
"""

import argparse
import dataclasses
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from trainer.cli.output import print_table
from trainer.evaluation import Report, evaluate

MODELS = ("lmf", "swivel", "glove", "poisson", "negbin", "sgns", "skipgram", "svd")
SIMILARITY = ("EN-WS-353-SIM", "EN-WS-353-REL", "bruni_men", "EN-RW-STANFORD", "EN-SIMLEX-999")
ANALOGIES = ("questions-words", "msr")


@dataclasses.dataclass(frozen=True)
class Run:
    scores: Report
    multiplied: Report  # the analogies by 3CosMul
    cpu_seconds: int
    gigabytes: float


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("counts")
    parser.add_argument("benchmarks", type=Path)
    parser.add_argument("--dim", type=int, default=300)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the models in this folder")


def run(model: str, arguments: argparse.Namespace) -> Run:
    files = [arguments.benchmarks / f"{name}.txt" for name in SIMILARITY + ANALOGIES]
    with tempfile.TemporaryDirectory() as scratch:
        out = (arguments.keep or Path(scratch)) / model
        command = [sys.executable, "-m", "trainer", "train", arguments.counts, "--out", str(out)]
        process = subprocess.Popen([*command, "--model", model, "--dim", str(arguments.dim)])
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"Training {model} failed.")
        return Run(
            evaluate(out, files),
            evaluate(out, files[len(SIMILARITY) :], method="3cosmul"),
            round(usage.ru_utime + usage.ru_stime),
            usage.ru_maxrss * 1024 / 1e9,
        )


def print_runs(runs: dict[str, Run]) -> None:
    header = ["model", "similarity", "Google", "MSR", "Google mul", "MSR mul", "CPU s", "peak GB"]
    rows = []
    for model, own in runs.items():
        analogies = [report[n].score for report in (own.scores, own.multiplied) for n in ANALOGIES]
        rows.append([model, own.scores.mean_similarity, *analogies, own.cpu_seconds, own.gigabytes])
    print_table(header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    arguments = parser.parse_args()
    print_runs({model: run(model, arguments) for model in arguments.models})


if __name__ == "__main__":
    main()
