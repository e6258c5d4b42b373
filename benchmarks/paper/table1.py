"""The paper's table 1: Swivel against LMF on five word similarity sets.

    python -m benchmarks.paper.table1 COUNTS BENCHMARKS

The arguments are those of `benchmarks.models`. Brackets hold 95% bootstrap intervals.
"""

import argparse

from benchmarks import models
from trainer.cli.output import print_table

# As printed in the paper: Swivel's, then LMF's.
PUBLISHED = {
    "EN-WS-353-SIM": (0.704, 0.714),
    "EN-WS-353-REL": (0.578, 0.608),
    "bruni_men": (0.674, 0.680),
    "EN-RW-STANFORD": (0.403, 0.397),
    "EN-SIMLEX-999": (0.291, 0.332),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    models.add_arguments(parser)
    arguments = parser.parse_args()
    runs = {model: models.run(model, arguments) for model in ("swivel", "lmf")}
    rows = []
    for name, published in PUBLISHED.items():
        results = [run.scores[name] for run in runs.values()]
        pairs = f"{results[0].covered} of {results[0].total}"
        shown = [
            f"{result.score:.3f} [{result.lower:.2f}, {result.upper:.2f}]" for result in results
        ]
        rows.append([name, pairs, *shown, *published])
    print_table(["set", "pairs", *runs, "paper's Swivel", "paper's LMF"], rows)
    print()
    models.print_runs(runs)


if __name__ == "__main__":
    main()
