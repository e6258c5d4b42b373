"""How a request's time grows with the catalogue, and how much of the exact list it finds.

    python -m benchmarks.tables.baskets [--items 50000 1000000] [--keep FOLDER]

Each model is trained by `trainer.train`, with its defaults, on the generated plays of `listeners`:
six pairs an item, twenty a user, and a genre for every 200 items. So its vectors, links and weights
are learned ones, and most items have only a few cells. A basket is 1 to 8 of a user's items.

The lists come from `Model.recommend`, and the exact ones from the same model without its index. The
SavedModel's `recommend_basket`, which has no index, is held to those too.
"""

import argparse
import functools
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

import trainer
from benchmarks.tables import listeners
from benchmarks.tables.ndcg import TOP
from trainer.cli.output import print_table
from trainer.recommend.index.stored import StoredIndexes

PAIRS_AN_ITEM = 6
PAIRS_A_USER = 20
LARGEST_BASKET = 8

Request = dict[str, Any]


def plays(items: int) -> scipy.sparse.csr_array:
    """A table in which every item has a cell. An unplayed one goes to a listener of its genre."""
    pairs = PAIRS_AN_ITEM * items
    table = listeners.generate(pairs // PAIRS_A_USER, items, pairs)[0].tocoo()
    unplayed = np.setdiff1d(np.arange(items), table.col).astype(np.int32)
    genres = items // listeners.ITEMS_A_GENRE
    by_genre = np.argsort(table.col % genres)
    starts = np.searchsorted(table.col[by_genre] % genres, np.arange(genres + 1))
    picks = np.random.default_rng(0).integers(*(starts[unplayed % genres + end] for end in (0, 1)))
    cells = table.row[by_genre[picks]], unplayed
    added = scipy.sparse.csr_array((np.ones(len(unplayed), np.float32), cells), table.shape)
    return table.tocsr() + added


def draw_requests(model: trainer.Model, count: int) -> dict[str, list[Request]]:
    """The keywords of `count` requests of each kind. Training checks its index on other ones."""
    random = np.random.default_rng(1)
    starts, columns = model.seen
    baskets = []
    for row in random.choice(np.flatnonzero(np.diff(starts)), count):
        size = random.integers(1, LARGEST_BASKET + 1)
        held = random.permutation(columns[starts[row] : starts[row + 1]])[:size]
        baskets.append({"basket": [model.columns.keys[column] for column in held]})
    return {
        "a basket": baskets,
        "with diversity": [basket | {"diversity": 0.5} for basket in baskets],
        "a row": [{"row": model.rows.keys[row]} for row in random.choice(len(model.rows), count)],
    }


def timed(call: Callable[..., Iterable], requests: list[Request]) -> tuple[list[set], np.ndarray]:
    """The keys of each list, and the median and the 99th percentile of the milliseconds."""
    lists, times = [], []
    for keywords in [requests[0], *requests]:  # the first call also loads
        started = time.perf_counter()
        pairs = call(**keywords)
        times.append(1000 * (time.perf_counter() - started))
        lists.append({key for key, _ in pairs})
    return lists[1:], np.quantile(times[1:], [0.5, 0.99])


def compared(call: Callable, exact: Callable, requests: list[Request]) -> list[float]:
    """The two times of `call`, the median of `exact`, and the share of its lists that is found."""
    lists, milliseconds = timed(call, requests)
    exact_lists, (exact_median, _) = timed(exact, requests)
    found = sum(len(ours & theirs) for ours, theirs in zip(lists, exact_lists, strict=True))
    return [*milliseconds, exact_median, found / sum(map(len, exact_lists))]


def from_signature(served: Any, basket: list[str]) -> Iterable[tuple[str, float]]:
    """The list of a loaded SavedModel."""
    import tensorflow as tf

    outputs = served.signatures["recommend_basket"](
        keys=tf.constant(basket),
        values=tf.ones(len(basket)),
        baskets=tf.zeros(len(basket), tf.int32),
        exclude=tf.constant([], tf.string),
        top=tf.constant(TOP),
    )
    return zip(map(bytes.decode, outputs["keys"].numpy()), outputs["scores"].numpy(), strict=True)


def measure(model: trainer.Model, count: int) -> list[list]:
    """A line of the table for each kind of request."""
    exact = model.without_parts(StoredIndexes).recommend
    requests = draw_requests(model, count)
    lines = [[kind, *compared(model.recommend, exact, requests[kind])] for kind in requests]

    import tensorflow as tf

    signature = functools.partial(from_signature, tf.saved_model.load(str(model.path)))
    return [*lines, ["recommend_basket", *compared(signature, exact, requests["a basket"])]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[50_000, 1_000_000])
    parser.add_argument("--requests", type=int, default=300)
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the models between runs")
    arguments = parser.parse_args()
    for items in arguments.items:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(arguments.keep or scratch, f"{items}-{arguments.dim}")
            if not path.exists():
                trainer.train(plays(items), path, dim=arguments.dim)
            lines = measure(trainer.load(path), arguments.requests)
        print_table([f"{items:,} items", "median ms", "99% ms", "exact ms", "found"], lines)
        print()


if __name__ == "__main__":
    main()
