"""How many shards a second the input pipeline makes, with no step to wait for.

    python -m benchmarks.pipeline COUNTS

It uses public calls alone, so it can also time another release. The shards are drawn inside a
graph, as training draws them. Beside them stands a plain read of as many bytes from a file.
"""

import argparse
import statistics
import tempfile
import time

import numpy as np
import tensorflow as tf

import trainer


def rate(job, count: int) -> float:
    """The median of five runs, after one that warms up."""
    seconds = []
    for _ in range(6):
        start = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - start)
    return count / statistics.median(seconds[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts")
    parser.add_argument("--block-size", type=int, default=1023)
    arguments = parser.parse_args()
    counts = trainer.load_counts(arguments.counts)
    for mode in ("dense", "sampled"):
        dataset = counts.dataset(mode=mode, block_size=arguments.block_size)
        drain = tf.function(lambda own=dataset: own.reduce(0.0, lambda n, x: n + x["weight"]))
        print(f"{mode:8} {rate(drain, len(dataset)):8,.0f} shards a second")

    size, count = 12 * dataset.element_spec["values"].shape[0], len(dataset)
    with tempfile.NamedTemporaryFile() as file:
        np.ones(size * count, np.uint8).tofile(file.name)

        def read() -> None:
            for shard in range(count):
                np.fromfile(file.name, np.uint8, size, offset=size * shard)

        print(f"{'reading':8} {rate(read, count):8,.0f} shards a second")


if __name__ == "__main__":
    main()
