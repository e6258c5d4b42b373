"""Held-out likelihood and coverage of a matrix of real values, with and without skew.

python -m benchmarks.tables.response_times rtMatrix.txt [--holdout 0.3] [--seed 0]
"""

import argparse
import tempfile
from pathlib import Path

import trainer
from trainer.cli.output import print_table

VARIANTS = {"default": {}, "--skewness 0": {"skewness": 0.0}, "--posterior": {"posterior": True}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrix")
    parser.add_argument("--holdout", type=float, default=0.3)
    parser.add_argument("--seed", type=int, default=0)
    options = vars(parser.parse_args())
    values = trainer.count_table(options.pop("matrix"), input="matrix", real=True)
    rows = []
    for name, variant in VARIANTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "model")
            model = trainer.train(values, out, model="real", dim=10, **options, **variant)
        figures = model.specification.holdout
        learned = model.specification.likelihood.learned
        rows.append([name, *figures.values(), learned["skewness"], learned["df"]])
    print_table(["options", "log-likelihood", "90% coverage", "skewness", "df"], rows)


if __name__ == "__main__":
    main()
