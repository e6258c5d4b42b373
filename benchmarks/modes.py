"""What an epoch costs in each mode. `trainer.counting.shards.blocks` has its costs from this.

    python -m benchmarks.modes COUNTS [--dim 300] [--steps 48]

Each way takes whole steps of `model.fit` on the shards that it would choose for these counts.
"""

import argparse
import statistics
import time

import trainer
from trainer.cli.output import print_table
from trainer.config.training import ShardOptions
from trainer.counting.shards.blocks import KERNELS, XLA, choose_layout
from trainer.counting.shards.dataset import make_dataset

# The mode, the costs that choose the blocks and the loops, and the products' type.
WAYS = {
    "dense": ("dense", XLA, "float32"),
    "dense, bfloat16": ("dense", XLA, "bfloat16"),
    "sampled, XLA": ("sampled", XLA, "float32"),
    "sampled, kernels": ("sampled", KERNELS, "float32"),
}


def epoch_seconds(counts: trainer.Counts, way: str, dim: int, steps: int) -> float:
    mode, costs, precision = WAYS[way]
    options = ShardOptions(mode=mode)
    dataset = make_dataset(counts, options, choose_layout(counts, options, costs))
    model = trainer.MatrixFactorization(counts, dim, precision=precision)
    model.compile()
    seconds = []
    for _ in range(4):  # the first compiles
        start = time.perf_counter()
        model.fit(dataset, epochs=1, steps_per_epoch=steps, verbose=0)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:]) / steps * len(dataset)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts")
    parser.add_argument("--dim", type=int, default=300)
    parser.add_argument("--steps", type=int, default=48)
    arguments = parser.parse_args()
    counts = trainer.load_counts(arguments.counts)
    seconds = {way: epoch_seconds(counts, way, arguments.dim, arguments.steps) for way in WAYS}
    cells_a_filled_one = counts.shape[0] * counts.shape[1] / counts.filled
    rows = []
    for way in WAYS:
        ratio = seconds[way] / seconds["dense"]
        rows.append([way, seconds[way], ratio, ratio * cells_a_filled_one])
    print_table(["way", "seconds an epoch", "/ dense", "dense cells a filled one"], rows)


if __name__ == "__main__":
    main()
