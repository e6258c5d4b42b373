"""Nets a table's returns, which are its negative counts, against its purchases."""

import dataclasses
import logging

import numpy as np

from trainer.errors import InputError
from trainer.reading.table import Table

# Returns of what was bought before a log began are a small part of it. Above this share of the
# lines, negative values are more likely to be dislikes or measurements.
_MOST_UNMATCHED = 0.1
# What is left of a purchase below this share of it is a rounding error, as in 0.1 + 0.2 - 0.3.
_ROUNDING = 1e-9

logger = logging.getLogger(__name__)


def netted(table: Table) -> Table:
    """Takes each return off the latest purchases of its pair that are not after it.

    The keys stay. A return that finds no such purchase changes nothing.
    """
    is_return = table.values < 0
    if not is_return.any():
        return table
    pairs = table.pair_codes()
    lines = np.flatnonzero(np.isin(pairs, pairs[is_return]))
    times = np.zeros(len(lines)) if table.times is None else table.times[lines]
    latest_first = lines[np.lexsort((is_return[lines], times, pairs[lines]))[::-1]]
    values = table.values.copy()
    values[latest_first] = _remainders(pairs[latest_first].tolist(), values[latest_first].tolist())
    return dataclasses.replace(table, values=values).only(values > 0)


def check_returns(table: Table, skip_bad_rows: bool) -> None:
    """Says how many returns a table has, and refuses negative values that seem to be none."""
    is_return = table.values < 0
    if not is_return.any():
        return
    pairs = table.pair_codes()
    unmatched = np.count_nonzero(~np.isin(pairs[is_return], pairs[~is_return]))
    if is_return.all() or (unmatched > _MOST_UNMATCHED * len(pairs) and not skip_bad_rows):
        skip = "" if is_return.all() else " If they are returns, give --skip-bad-rows."
        raise InputError(
            f"{unmatched:,} of {len(pairs):,} rows have a negative count for a pair that has no "
            f"positive one.{skip} If the values are ratings or measurements, use --model real."
        )
    logger.info(
        "%s negative counts are returns, and are taken off their pairs' earlier counts. %s of "
        "them are of pairs that have none.",
        f"{np.count_nonzero(is_return):,}",
        f"{unmatched:,}",
    )


def _remainders(pairs: list[int], values: list[float]) -> list[float]:
    """What is left of each line, given each pair's lines together and from its latest back."""
    remainders = []
    current_pair = None
    returned = 0.0  # by the pair's later lines, and not yet taken off
    for pair, value in zip(pairs, values, strict=True):
        if pair != current_pair:
            current_pair, returned = pair, 0.0
        remainder = value - returned
        returned = max(-remainder, 0.0)
        remainders.append(remainder if remainder > _ROUNDING * abs(value) else 0.0)
    return remainders
