"""How many shards a second the input pipeline makes, with no step to wait for.

    python -m benchmarks.pipeline COUNTS

It uses public calls alone, so it can also time another release. The shards are drawn inside a
graph, as training draws them. Beside them stands a plain read of as many bytes from a file.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable

import numpy as np
import tensorflow as tf

import trainer

# A shard's cell has a row, a column and a value, of four bytes each.
_BYTES_A_CELL = 12


def rate(job: Callable[[], object], count: int) -> float:
    """Shards a second, if `job` makes `count`: the median of five runs, after one that warms up."""
    seconds = []
    for _ in range(6):
        start = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - start)
    return count / statistics.median(seconds[1:])


def draining(dataset: tf.data.Dataset) -> Callable[[], tf.Tensor]:
    """A graph that draws every shard, and does next to nothing with it."""
    return tf.function(lambda: dataset.reduce(0.0, lambda total, shard: total + shard["weight"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts")
    parser.add_argument("--block-size", type=int, default=1023)
    arguments = parser.parse_args()
    counts = trainer.load_counts(arguments.counts)
    for mode in ("dense", "sampled"):
        dataset = counts.dataset(mode=mode, block_size=arguments.block_size)
        print(f"{mode:8} {rate(draining(dataset), len(dataset)):8,.0f} shards a second")

    size = _BYTES_A_CELL * dataset.element_spec["values"].shape[0]
    count = len(dataset)
    with tempfile.NamedTemporaryFile() as file:
        np.ones(size * count, np.uint8).tofile(file.name)

        def read() -> None:
            for shard in range(count):
                np.fromfile(file.name, np.uint8, size, offset=size * shard)

        print(f"{'reading':8} {rate(read, count):8,.0f} shards a second")


if __name__ == "__main__":
    main()
