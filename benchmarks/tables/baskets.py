"""How soon the `recommend_basket` signature answers, and whether the command's lists are its own.

    python -m benchmarks.tables.baskets [--items 50000] [--users 50000] [--pairs 1000000]

The table is generated. Beside the signature stands one bare product of the items' factors with a
vector, and its ten largest.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf

import trainer
from benchmarks.tables import listeners
from benchmarks.tables.ndcg import TOP
from trainer.cli.output import print_table

BASKETS = 200
SIZE = 5


def milliseconds(call: Callable[..., object], inputs: list[dict]) -> np.ndarray:
    """The median and the 99th percentile, after a first call."""
    times = []
    for keywords in [inputs[0], *inputs]:
        started = time.perf_counter()
        call(**keywords)
        times.append(1000 * (time.perf_counter() - started))
    return np.quantile(times[1:], [0.5, 0.99])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"items": 50_000, "users": 50_000, "pairs": 1_000_000, "dim": 100}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    table, _ = listeners.generate(arguments.users, arguments.items, arguments.pairs)
    with tempfile.TemporaryDirectory() as scratch:
        model = trainer.train(table, Path(scratch, "model"), dim=arguments.dim)
        served = tf.saved_model.load(str(model.path))
        drawn = np.random.default_rng(0).choice(model.columns.keys, (BASKETS, 2, SIZE)).tolist()
        fixed = {
            "values": tf.ones(SIZE),
            "baskets": tf.zeros(SIZE, tf.int32),
            "top": tf.constant(TOP),
        }
        inputs = [fixed | {"keys": tf.constant(a), "exclude": tf.constant(b)} for a, b in drawn]
        signature = served.signatures["recommend_basket"]
        factors = tf.constant(model.columns.factors)
        bare = tf.function(lambda **_: tf.math.top_k(tf.linalg.matvec(factors, factors[0]), TOP))
        rows = [
            [name, *milliseconds(call, inputs)]
            for name, call in (("recommend_basket", signature), ("a bare product", bare))
        ]
        same = 0
        for keywords, (basket, exclude) in zip(inputs, drawn, strict=True):
            from_signature = [key.decode() for key in signature(**keywords)["keys"].numpy()]
            from_python = [key for key, _ in model.recommend(basket=basket, exclude=exclude)]
            same += from_signature == from_python
    print_table([f"{len(model.columns):,} items", "median ms", "99% ms"], rows)
    print(f"\nThe same lists: {same} of {BASKETS}")


if __name__ == "__main__":
    main()
