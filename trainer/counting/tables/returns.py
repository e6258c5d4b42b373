"""Nets a table's returns, which are its negative counts, against its purchases.

Everything here takes lines that are grouped `by_pair`.
"""

import logging
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.counting.cells import Array, codes_of
from trainer.counting.tables.pieces import Pieces
from trainer.errors import InputError

# Returns of what was bought before a log began are a small part of it. Above this share of the
# lines, negative values are more likely to be dislikes or measurements.
_MOST_UNMATCHED = 0.1
# What is left of a purchase below this share of it is a rounding error, as in 0.1 + 0.2 - 0.3.
_ROUNDING = 1e-9
_LABEL = "Netting returns"

logger = logging.getLogger(__name__)


class _Returns(NamedTuple):
    """How many lines are returns, and how many of those are of a pair without a purchase."""

    lines: int
    unmatched: int


def netted(lines: Pieces) -> Pieces:
    """Takes each return off the latest purchases of its pair that are not after it.

    A return that finds no such purchase changes nothing. Without returns, the result is `lines`.
    """
    return lines.rewritten(_LABEL, _net) if has_returns(lines) else lines


def has_returns(lines: Pieces) -> bool:
    """Whether any value is negative."""
    return any(list(lines.map(_LABEL, _has_returns)))


def check_returns(lines: Pieces, skip_bad_rows: bool) -> None:
    """Says how many returns a table has, and refuses negative values that seem to be none."""
    returns, unmatched = map(sum, zip(*lines.map(_LABEL, _count_returns), strict=True))
    if not returns:
        return
    are_all = returns == len(lines)
    if are_all or (unmatched > _MOST_UNMATCHED * len(lines) and not skip_bad_rows):
        skip = "" if are_all else " If they are returns, give --skip-bad-rows."
        raise InputError(
            f"{unmatched:,} of {len(lines):,} rows have a negative count for a pair that has no "
            f"positive one.{skip} If the values are ratings or measurements, use --model real."
        )
    logger.info(
        "%s negative counts are returns, and are taken off their pairs' earlier counts. %s of "
        "them are of pairs that have none.",
        f"{returns:,}",
        f"{unmatched:,}",
    )


def is_of_same_pair(lines: Array, is_marked: Array) -> Array:
    """`[lines]`: whether a line's pair has a line that `is_marked`."""
    codes = codes_of(lines)
    # Arrow hashes the few marked pairs, where NumPy would sort all the lines.
    return pc.is_in(codes, pa.array(codes[is_marked])).to_numpy(zero_copy_only=False)


def _has_returns(lines: Array) -> bool:
    return bool((lines["value"] < 0).any())


def _count_returns(lines: Array) -> _Returns:
    if not _has_returns(lines):
        return _Returns(0, 0)
    lines = lines.compress(is_of_same_pair(lines, lines["value"] < 0))
    is_matched = is_of_same_pair(lines, lines["value"] > 0)
    return _Returns(int((lines["value"] < 0).sum()), int((~is_matched).sum()))


def _net(lines: Array) -> Array:
    positions = np.flatnonzero(is_of_same_pair(lines, lines["value"] < 0))
    touched = lines.take(positions)
    pairs, values = codes_of(touched), touched["value"]
    latest_first = np.lexsort((values < 0, touched["time"], pairs))[::-1]
    net = lines.copy()
    remainders = _remainders(pairs[latest_first].tolist(), values[latest_first].tolist())
    net["value"][positions[latest_first]] = remainders
    return net.compress(net["value"] > 0)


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
