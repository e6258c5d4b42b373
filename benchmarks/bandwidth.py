"""Sets the compiled loops of a sampled step beside this machine's memory bandwidth.

    python -m benchmarks.bandwidth COUNTS [--dim 300]

The bandwidth is the rate at which all cores sum an array: one far larger than the caches, and one
as large as a shard's two blocks. A loop's rate counts the vectors that it must fetch: one a cell,
as a cell shares its other vector with its neighbours.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np

import trainer
from trainer import threads
from trainer.cli.output import print_table
from trainer.compiled import compiled
from trainer.fit.step import kernels
from trainer.model import alignment

_TIMINGS = 9


@compiled(fastmath=True)
def total(numbers: np.ndarray, passes: int) -> float:
    result = np.float32(0)
    for _ in range(passes):
        for index in range(len(numbers)):
            result += numbers[index]
    return result


def gigabytes_a_second(work: Callable[[], object], size: int) -> float:
    """The best rate of some `work` that reads `size` bytes."""
    seconds = []
    for _ in range(_TIMINGS):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return size / min(seconds) / 1e9


def bandwidth(size: int, traffic: int) -> float:
    """That of an array of `size` bytes, which is read again and again up to `traffic` bytes."""
    numbers, passes = np.ones(size // 4, np.float32), max(1, traffic // size)
    calls = [(part, passes) for part in np.array_split(numbers, threads.cores())]
    return gigabytes_a_second(lambda: threads.run_all(total, calls), size * passes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts")
    parser.add_argument("--dim", type=int, default=300)
    parser.add_argument("--megabytes", type=int, default=1000, help="of the large array")
    arguments = parser.parse_args()

    shards = trainer.load_counts(arguments.counts).dataset(mode="sampled").shards
    shard = shards.shard(len(shards) // 2, seed=0)
    places = shard["rows"]["places"], shard["columns"]["places"]
    block = np.ones((len(shard["rows"]["ids"]), arguments.dim))
    rows, columns, in_rows, in_columns = (alignment.copy(block) for _ in range(4))
    fetched = np.count_nonzero(places[0]) * rows[0].nbytes

    def products() -> None:
        kernels.products_of_arrays(rows, columns, *places)

    def gradients() -> None:
        kernels.add_to_arrays(in_rows, in_columns, shard["values"], rows, columns, *places)

    traffic = arguments.megabytes * 10**6
    memory, cache = bandwidth(traffic, traffic), bandwidth(2 * rows.nbytes, traffic)
    rates = {
        "memory": memory,
        "cache": cache,
        "products": gigabytes_a_second(products, fetched),
        "gradients": gigabytes_a_second(gradients, 2 * fetched),
    }
    table = [[name, rate, rate / memory, rate / cache] for name, rate in rates.items()]
    print_table(["reading", "GB/s", "/ memory", "/ cache"], table)


if __name__ == "__main__":
    main()
