"""Generates a shop's log of any size, a day at a time, with structure that no model here describes.

There is a customer for every 50 events, and the products grow with the root of the events.
Customers' activity is log-normal. Each is active for a part of the year, and is at home in two
genres of products. Products have Zipf popularities, and a third of them are launched during the
year, with a burst of demand that fades. A fifth of the events repeat one of a customer's staples.
"""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from benchmarks.tables.listeners import ITEMS_A_GENRE, draw, genre_moves

DAYS = 364
TEST_DAYS = 14
EVENTS_A_CUSTOMER = 50
STAPLES = 3  # of each customer
REPEATS = 0.2  # the share of the events that are of a staple
LAUNCHED = 1 / 3  # the share of the products that are not on sale from the start
BURST = 3.0  # what a launch adds to a product's demand, as a multiple
BURST_DAYS = 30.0
FIRST_DAY = np.datetime64("2025-01-01")
SECONDS_A_DAY = 86_400


class Shop:
    """The customers and the products behind a log of so many `events`."""

    def __init__(self, events: int, seed: int = 0) -> None:
        self._events = events
        self._random = random = np.random.default_rng(seed)
        customers = events // EVENTS_A_CUSTOMER
        self._genres = max(1, round(10 * math.sqrt(events)) // ITEMS_A_GENRE)
        products = self._genres * ITEMS_A_GENRE

        # Product n is in genre n % genres. Arrays of products are [genres, products of one].
        zipf = 1 / (np.arange(products) + products / 1000)
        self._popularity = random.permutation(zipf).reshape(-1, self._genres).T
        is_launched = random.random(self._popularity.shape) < LAUNCHED
        launch_days = random.uniform(0, DAYS + TEST_DAYS, is_launched.shape)
        self._launches = np.where(is_launched, launch_days, -10 * DAYS)
        shares = self._popularity.sum(axis=1) / self._popularity.sum()
        self._moves = genre_moves(shares, random)

        self._homes = random.choice(self._genres, (customers, 2), p=shares)
        self._activity = random.lognormal(0, 1.2, customers)
        arrivals = random.uniform(-DAYS, DAYS + TEST_DAYS, customers)
        self._arrivals = np.maximum(arrivals, 0)
        self._departures = self._arrivals + random.exponential(DAYS, customers)
        everyone = np.arange(customers)
        self._staples = np.stack([self._picks(everyone, day=0) for _ in range(STAPLES)], axis=1)

    def days(self) -> Iterator[pa.Table]:
        """Yields the events of each day, in order of time. The last `TEST_DAYS` are extra."""
        for day in range(DAYS + TEST_DAYS):
            count = self._events * (day + 1) // DAYS - self._events * day // DAYS
            yield self._day(day, count)

    def _day(self, day: int, count: int) -> pa.Table:
        random = self._random
        is_active = (self._arrivals <= day) & (day < self._departures)
        edges = np.cumsum(self._activity * is_active)
        # Sorted points are found much sooner.
        customers = np.searchsorted(edges, np.sort(random.random(count)) * edges[-1], "right")
        staples = self._staples[customers, random.integers(STAPLES, size=count)]
        products = np.where(random.random(count) < REPEATS, staples, self._picks(customers, day))
        order = random.permutation(count)
        seconds = day * SECONDS_A_DAY + np.sort(random.integers(SECONDS_A_DAY, size=count))
        return pa.table(
            {
                "customer": _identifiers("C", customers[order]),
                "product": _identifiers("P", products[order]),
                "quantity": random.geometric(0.7, count).astype(np.int32),
                "time": FIRST_DAY + seconds.astype("timedelta64[s]"),
            }
        )

    def _picks(self, customers: np.ndarray, day: int) -> np.ndarray:
        """A product for each of these customers, of those on sale that day."""
        ages = day - self._launches
        bursts = 1 + BURST * np.exp(-np.maximum(ages, 0) / BURST_DAYS)
        demand = self._popularity * bursts * (ages >= 0)
        homes = self._homes[customers, self._random.integers(2, size=len(customers))]
        genres = draw(self._moves, homes, self._random)
        return draw(demand, genres, self._random) * self._genres + genres


def write_log(events: int, folder: Path, suffix: str) -> None:
    """Writes a file a day under `folder/log`, and the days that follow under `folder/test`.

    Args:
        suffix: `parquet`, for a folder that is partitioned by month, or `csv`.
    """
    for day, table in enumerate(Shop(events).days()):
        date = FIRST_DAY + day
        place = folder / ("log" if day < DAYS else "test")
        if suffix == "parquet":
            place /= f"month={date.astype('datetime64[M]')}"
        place.mkdir(parents=True, exist_ok=True)
        write = pyarrow.parquet.write_table if suffix == "parquet" else pyarrow.csv.write_csv
        write(table, place / f"{date}.{suffix}")


def _identifiers(prefix: str, numbers: np.ndarray) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")
