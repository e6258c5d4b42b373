"""The next item of each user's sequence, with every item ranked.

    python -m benchmarks.tables.sequences beauty.txt.xz [--baselines]

The last item is the test. "All but the last" trains on the file and runs `lambert evaluate --next`,
and its time is that of both commands. "Strict" trains without the item before the last too, as the
papers do, and gives that as a basket. Its figures are found here from the lists themselves.
"""

import argparse
import tempfile
import time
from pathlib import Path

import fsspec

import trainer
from benchmarks.processes import LAMBERT, measure
from benchmarks.tables.ndcg import of_lists
from trainer.cli.output import Rounded, print_table
from trainer.cli.quality import print_metrics

FIGURES = "ndcg@10", "hit_rate@10"


def strict_figures(model: trainer.Model, sequences: dict[str, list[str]]) -> list[float]:
    """NDCG@10 and the hit rate of a model that has seen neither of a row's last two items."""
    lists = {}
    for row, items in sequences.items():
        basket = [item for item in items[-2:-1] if item in model.columns]
        lists[row] = [key for key, _ in model.recommend(row, basket=basket)]
    return list(of_lists(lists, {row: {items[-1]} for row, items in sequences.items()}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="a user and then at least three items on each line")
    parser.add_argument("--baselines", action="store_true")
    parser.add_argument("options", nargs="*", help="of `lambert train`, after --")
    arguments = parser.parse_intermixed_args()
    with fsspec.open(arguments.file, "rt", compression="infer") as file:
        sequences = {row: items for row, *items in map(str.split, file)}

    with tempfile.TemporaryDirectory() as scratch:
        out, shorter = Path(scratch, "model"), Path(scratch, "shorter.txt")
        options = ["--input", "sequences", *arguments.options, "--out", out]
        shorter.write_text("".join(f"{x} {' '.join(y[:-2])}\n" for x, y in sequences.items()))
        measure(*LAMBERT, "train", shorter, *options)
        strict = strict_figures(trainer.load(out), sequences)

        seconds = measure(*LAMBERT, "train", arguments.file, *options).seconds
        started = time.perf_counter()
        metrics = trainer.load(out).evaluate(next=True)
        seconds += time.perf_counter() - started
        rows = [
            ["strict", *(Rounded(figure, 4) for figure in strict), None],
            ["all but the last", *(Rounded(metrics[x], 4) for x in FIGURES), seconds],
        ]
        print_table(["trained on", *FIGURES, "seconds"], rows)
        if arguments.baselines:
            print()
            print_metrics("test", {"lambert": trainer.load(out).evaluate(baselines=True)})


if __name__ == "__main__":
    main()
