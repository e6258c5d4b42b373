"""Times a whole training step beside its three bare matrix products, as the vocabulary grows.

    python -m benchmarks.step [--dim 300] [--steps 64]

The step is the one that `model.fit` runs: reading the shard, gathers, the likelihood, and the
optimizer. Shards are 1,024 by 1,024 with 4% of their cells filled, as in English text. The bare
products are timed in a graph and under XLA, and the faster counts. All are in float32.
"""

import argparse
import time

import numpy as np
import scipy.sparse
import tensorflow as tf

import trainer
from trainer.config import Config
from trainer.counting.cells import make_cells
from trainer.counting.counts import Keys, shard_name
from trainer.counting.kinds import Kind
from trainer.counting.writing import creating

BLOCK = 1023


def one_shard_counts(words: int) -> trainer.Counts:
    """Text counts whose blocks 1 and 0 meet in 4% of their cells."""
    blocks = words // BLOCK
    random = np.random.default_rng(0)
    filled = scipy.sparse.random_array((BLOCK, BLOCK), density=0.04, rng=random)
    pairs = np.sort([filled.row * blocks + 1, filled.col * blocks], axis=0)
    cells = np.sort(make_cells(pairs[1], pairs[0], random.lognormal(size=filled.nnz)))
    keys = Keys([str(number) for number in range(blocks * BLOCK)], np.ones(blocks * BLOCK))
    with creating(None) as new:
        np.save(new.folder / shard_name(0), cells)
        new.finish(Kind.TEXT, keys, keys, 1, Config())
    return trainer.Counts(**vars(new.open()))


def whole_step(words: int, dim: int, steps: int):
    """Every shard is padded to the fullest one, so all cost the same, wherever their rows lie."""
    counts = one_shard_counts(words)
    model = trainer.MatrixFactorization(counts, dim=dim, precision="float32")
    model.compile()
    dataset = counts.dataset(mode="dense", block_size=BLOCK)
    return lambda: model.fit(dataset, epochs=1, steps_per_epoch=4 * steps, verbose=0), 4 * steps


def bare_products(dim: int, steps: int, jit_compile: bool):
    rows, columns = tf.random.normal([2, BLOCK + 1, dim])
    slopes = tf.random.normal([BLOCK + 1, BLOCK + 1])

    @tf.function(jit_compile=jit_compile)
    def products(rows, columns, slopes):
        scores = tf.matmul(rows, columns, transpose_b=True)
        return scores, slopes @ columns, tf.matmul(slopes, rows, transpose_a=True)

    return lambda: [products(rows, columns, slopes)[1].shape for _ in range(steps)], steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dim", type=int, default=300)
    parser.add_argument("--words", type=int, nargs="+", default=[8_000, 32_000, 250_000])
    parser.add_argument("--steps", type=int, default=64, help="bare ones a timing; whole ones x 4")
    arguments = parser.parse_args()
    jobs = {
        "bare products, graph": bare_products(arguments.dim, arguments.steps, False),
        "bare products, XLA": bare_products(arguments.dim, arguments.steps, True),
        **{
            f"step, {n:,} words": whole_step(n, arguments.dim, arguments.steps)
            for n in arguments.words
        },
    }
    times = {name: [] for name in jobs}
    for _ in range(4):  # in turns, so that a slow spell of the machine touches all alike
        for name, (job, steps) in jobs.items():
            start = time.perf_counter()
            job()
            times[name].append((time.perf_counter() - start) / steps * 1e3)
    medians = {name: np.median(own[1:]) for name, own in times.items()}  # the first compiles
    bare = min(time for name, time in medians.items() if name.startswith("bare"))
    for name, milliseconds in medians.items():
        print(f"{name:24} {milliseconds:6.2f} ms  {milliseconds / bare:5.2f} x")


if __name__ == "__main__":
    main()
