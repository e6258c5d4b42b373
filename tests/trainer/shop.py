"""A generated shop's log, and a model trained on it once a process. Do not change them.

Each customer keeps to one aisle and has a few staples. One product of each aisle comes into fashion
in the last weeks, and the first of each is withdrawn. The products in `UNSOLD` have features alone.
"""

import functools

import numpy as np
import pandas as pd

from tests.sharing import scratch
from tests.trainer.tables import train_once

AISLES = ["garden", "kitchen", "toys", "bath"]
CUSTOMERS = 240
EACH = 30  # the products of an aisle
DAYS = 120
CUT = "2024-04-18"  # the first day of the test
UNSOLD = {f"new-{aisle}": aisle for aisle in AISLES}
READING = "--columns customer,product,quantity --time when --name-column title"
TRAINING = "--dim 4 --block-size 128"


def aisle_of(key):
    return AISLES[int(key[1:]) % len(AISLES)] if key not in UNSOLD else UNSOLD[key]


def is_fashionable(key):
    return key not in UNSOLD and int(key[1:]) // len(AISLES) == EACH - 1


def is_withdrawn(key):
    return key not in UNSOLD and int(key[1:]) // len(AISLES) == 0


def title_of(key):
    return f"{aisle_of(key).title()} thing, no. {key[1:]}" if key != "p5" else "=HYPERLINK(1)"


@functools.cache
def log():
    random = np.random.default_rng(0)
    lines = []
    for customer in range(CUSTOMERS):
        staples = random.integers(1, EACH - 1, 2)
        for day in np.flatnonzero(random.random(DAYS) < 0.1):
            shares = 1 / np.arange(3, EACH + 3)
            shares[[0, -1]] = (0, 0.02 * (day - 80)) if day > 80 else (0.6, 0.002)
            shares[staples] += 0.4
            when = pd.Timestamp("2024-01-01") + pd.Timedelta(days=day, minutes=600 + customer)
            for place in random.choice(EACH, 2, replace=False, p=shares / shares.sum()):
                aisle = customer if random.random() < 0.9 else random.integers(len(AISLES))
                key = f"p{place * len(AISLES) + aisle % len(AISLES)}"
                lines.append((f"c{customer}", key, title_of(key), random.integers(1, 5), when))
    frame = pd.DataFrame(lines, columns=["customer", "product", "title", "quantity", "when"])
    return frame.sort_values("when", ignore_index=True)


def before():
    return log()[log()["when"] < CUT]


def after():
    return log()[log()["when"] >= CUT]


@functools.cache
def files():
    """A folder with `log.csv`, and the features `products.csv` and `customers.csv`."""
    folder = scratch()
    log().to_csv(folder / "log.csv", index=False)
    for name, keys in (
        ("product", [*dict.fromkeys(log()["product"]), *UNSOLD]),
        ("customer", [f"c{number}" for number in range(CUSTOMERS + len(AISLES))]),
    ):
        tags = [f"{aisle_of(key)}|group {at % 7}" for at, key in enumerate(keys)]
        pd.DataFrame({name: keys, "tags": tags}).to_csv(folder / f"{name}s.csv", index=False)
    return folder


@functools.cache
def run():
    """With time, names and features, and tested from `CUT` on."""
    folder = files()
    features = ["--features", folder / "products.csv", "--row-features", folder / "customers.csv"]
    options = [*READING.split(), *TRAINING.split(), *features, "--test-after", CUT]
    return train_once("shop", lambda _: folder / "log.csv", *options)
