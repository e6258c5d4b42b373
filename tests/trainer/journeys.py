"""Generated sequences and a generated log of visits, and a model of each. Do not change them.

In both, an item is mostly followed by its `successor`. A sequence never repeats an item. A customer
of the log keeps to one aisle, opens most visits with a staple, and has nothing twice in a visit.
"""

import functools

import numpy as np
import pandas as pd

from tests.sharing import scratch
from tests.trainer.tables import train_once

ITEMS = 60
AISLES = 3
NEW_ITEM = "fresh"  # it has only features, which are those of aisle 0
CUT = "2024-03-20"
TRAINING = "--dim 4 --block-size 128 --preset fast --epochs 2"
READING = "--columns customer,item --time when --session visit"


def successor(item):
    """One of the same aisle, which comes neither just before nor just after it in any sorting."""
    return f"i{(int(item[1:]) + 7 * AISLES) % ITEMS}"


def aisle_of(key):
    return int(key[1:]) % AISLES


def staple_of(customer):
    return f"i{int(customer[1:]) % ITEMS}"


def walk(random, first, length):
    """Distinct items of one aisle. Four times in five, an item's successor follows it."""
    aisle = [f"i{number}" for number in range(aisle_of(first), ITEMS, AISLES)]
    items = [first]
    while len(items) < length:
        item = successor(items[-1]) if random.random() < 0.8 else str(random.choice(aisle))
        if item not in items:
            items.append(item)
    return items


@functools.cache
def sequences():
    random = np.random.default_rng(0)
    firsts = random.integers(ITEMS, size=300)
    return {f"u{at}": walk(random, f"i{x}", random.integers(4, 9)) for at, x in enumerate(firsts)}


def write_sequences(path, by_row):
    path.write_text("".join(f"{row} {' '.join(items)}\n" for row, items in by_row.items()))
    return path


@functools.cache
def log():
    """A visit's lines share their moment, as an invoice's do."""
    random = np.random.default_rng(0)
    lines = []
    for number in range(120):
        customer = f"c{number}"
        for day in sorted(random.choice(90, 5, replace=False)):
            shift = 0 if random.random() < 0.7 else AISLES * random.integers(ITEMS)
            when = pd.Timestamp("2024-01-01") + pd.Timedelta(days=day, minutes=number)
            items = walk(random, f"i{(number + shift) % ITEMS}", random.integers(2, 6))
            lines += [(customer, item, when, f"v{number}-{day}") for item in items]
    frame = pd.DataFrame(lines, columns=["customer", "item", "when", "visit"])
    return frame.sort_values("when", kind="stable", ignore_index=True)


@functools.cache
def sequences_run():
    def write(folder):
        return write_sequences(folder / "sequences.txt", sequences())

    return train_once("sequences", write, "--input", "sequences", *TRAINING.split())


@functools.cache
def log_run():
    """With sessions and features, and tested from `CUT` on."""

    def write(folder):
        log().to_csv(folder / "log.csv", index=False)
        return folder / "log.csv"

    aisles = {f"i{number}": number % AISLES for number in range(ITEMS)} | {NEW_ITEM: 0}
    features = scratch() / "items.csv"
    features.write_text("item,aisle\n" + "".join(f"{x},aisle{y}\n" for x, y in aisles.items()))
    options = *READING.split(), *TRAINING.split(), "--features", features, "--test-after", CUT
    return train_once("visits", write, *options)
