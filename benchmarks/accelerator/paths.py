"""Sets the quality of the accelerator's path beside that of the CPU's kernels, both on a CPU.

    python -m benchmarks.accelerator.paths [--small auto sampled] [--plays user_artists.dat]
        [--text wiki17.txt --sets FOLDER [--min-count 20]] [--dim N]

Each path chooses its own mode, blocks and precision. The small table is made up, and is trained in
the named modes by the Keras model. The others go through `trainer.train`, with its defaults.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.sparse

import trainer
from benchmarks import quality
from benchmarks.tables.lastfm import as_pairs, split
from benchmarks.tables.ndcg import ndcg, ours, testable
from trainer.cli.output import print_table
from trainer.counting.shards.devices import CPU_AS_GPU, Device, standing_in

PATHS = {"kernels": Device(), "accelerator": CPU_AS_GPU}
Figures = dict[str, float]


def small_table(rows: int = 600, columns: int = 400, rank: int = 6) -> trainer.Counts:
    """Poisson counts of low rank, with about one cell in ten filled."""
    random = np.random.default_rng(0)
    products = random.normal(0, 0.7, (rows, rank)) @ random.normal(0, 0.7, (rank, columns))
    rates = np.exp(products + random.normal(-3, 0.7, columns))
    return trainer.count_table(scipy.sparse.csr_array(random.poisson(rates)))


def small_figures(mode: str, dim: int, likelihood: str | None) -> Figures:
    training, test = small_table().split(0.2)
    model = trainer.MatrixFactorization(training, dim, likelihood)
    model.compile()
    model.fit(training.dataset(mode=mode), verbose=0)
    with standing_in(Device()):  # one exact program scores both paths
        judge = trainer.MatrixFactorization(training, dim, likelihood)
        judge.compile()
        judge.set_weights(model.get_weights())
        loss = judge.evaluate(test.dataset(mode="dense"))
    return {
        f"small table, {mode}, steps": model.position.step,
        f"small table, {mode}, held-out loss": loss,
    }


def trained(counts: trainer.Counts, dim: int, judge: Callable[[trainer.Model], Figures]) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        trainer.train(counts, out=Path(scratch, "model"), dim=dim)
        return judge(trainer.load(Path(scratch, "model")))


def plays_figures(path: Path, dim: int) -> Figures:
    training, test = split(path, seed=0)
    rows = testable(training, test)

    def judge(model: trainer.Model) -> Figures:
        return {"plays, NDCG@10": ndcg(ours(model, rows), test, rows)}

    return trained(trainer.count_table(as_pairs(training)), dim, judge)


def text_figures(path: Path, sets: Path, min_count: int, dim: int) -> Figures:
    def judge(model: trainer.Model) -> Figures:
        scores = quality.figures(quality.score(model, sets))
        return {f"text, {name}": x for name, x in zip(quality.FIGURES, scores, strict=True)}

    return trained(trainer.count_text([path], min_count=min_count), dim, judge)


def all_figures(arguments: argparse.Namespace) -> Figures:
    figures, dim = {}, arguments.dim
    for mode in arguments.small:
        figures |= small_figures(mode, dim or 64, arguments.model)
    if arguments.plays:
        figures |= plays_figures(arguments.plays, dim or 64)
    if arguments.text:
        figures |= text_figures(arguments.text, arguments.sets, arguments.min_count, dim or 300)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", nargs="+", default=[], metavar="MODE")
    parser.add_argument("--model", help="the likelihood of the small table")
    parser.add_argument("--plays", type=Path)
    parser.add_argument("--text", type=Path)
    parser.add_argument("--sets", type=Path, help="the folder of the text's benchmarks")
    parser.add_argument("--min-count", type=int, default=20)
    parser.add_argument("--dim", type=int, help="by default 64 for a table, and 300 for the text")
    arguments = parser.parse_args()
    if arguments.text and not arguments.sets:
        parser.error("--text needs --sets")
    columns = []
    for device in PATHS.values():
        with standing_in(device):
            columns.append(all_figures(arguments))
    print_table(["", *PATHS], [[name, *(path[name] for path in columns)] for name in columns[0]])


if __name__ == "__main__":
    main()
