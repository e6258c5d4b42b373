"""The raw columns that a fit takes, as Python holds them and as its graph does.

In a graph a number is a float64, and NaN is a gap. A category or a date is a string, and the empty
string is a gap. A date is written as in ISO 8601, in UTC.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf

Kind = Literal["number", "category", "date"]

DAY = 86_400.0
_BATCH_ROWS = 16_384
_ISO_DATE = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T ]\d\d:\d\d(:\d\d(\.\d+)?)?Z?)?"
_EPOCH = "1970-01-01T00:00:00"
_DAYS_TO_EPOCH = 719_468  # from 1 March of the year 0


class Column(NamedTuple):
    """One input of a fit."""

    name: str
    kind: Kind

    @classmethod
    def of(cls, name: str, values: Any) -> "Column":
        """The column that holds `values`, which are `[rows]` in any container."""
        cells = _as_arrow(name, values)
        if pa.types.is_dictionary(cells.type):
            return cls(name, "category")
        if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
            return cls(name, "date")
        if not _is_text(cells):
            return cls(name, "number")
        with contextlib.suppress(pa.ArrowInvalid):
            _as_times(cells)
            return cls(name, "date")
        return cls(name, "category")

    @property
    def dtype(self) -> tf.DType:
        """That of its tensor."""
        return tf.float64 if self.kind == "number" else tf.string

    def array(self, values: Any) -> np.ndarray:
        """`values` as the `[rows]` array that a graph takes."""
        cells = _as_arrow(self.name, values)
        if cells.null_count == len(cells):  # its type then says nothing
            return np.full(
                len(cells), *((np.nan, float) if self.kind == "number" else ("", object))
            )
        if pa.types.is_dictionary(cells.type):
            cells = cells.dictionary_decode()
        try:
            if self.kind == "number":
                cells = cells.cast(pa.float64(), safe=False)
            elif self.kind == "date":
                cells = _as_times(cells).cast(pa.string()).fill_null("")
            else:
                cells = _as_labels(cells).fill_null("")
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise ValueError(
                f"The predictor {self.name!r} must hold a {self.kind} in each row: {error}."
            ) from None
        return cells.to_numpy(zero_copy_only=False)


def as_arrays(columns: Sequence[Column], named: dict[str, Any]) -> list[np.ndarray]:
    """The `[rows]` array of each of `columns`, from values by name. Other names are ignored."""
    for column in columns:
        if column.name not in named:
            needed = ", ".join(repr(column.name) for column in columns)
            raise ValueError(f"`x` lacks {column.name!r}. It needs {needed}.")
    arrays = [column.array(named[column.name]) for column in columns]
    sizes = {len(array) for array in arrays}
    if len(sizes) > 1:
        raise ValueError(f"The predictors differ in length, from {min(sizes)} to {max(sizes)}.")
    return arrays


def usual_values(column: Column, values: np.ndarray) -> dict[str, Any]:
    """What a manifest says of numbers, or of dates in seconds, from `[rows]` without gaps.

    That is their `typical` value, and the `low` and `high` ends of their central 98%.
    """
    found = np.quantile(values, [0.01, 0.5, 0.99], method="nearest")
    if column.kind == "date":
        found = found.astype("datetime64[s]").astype("datetime64[D]").astype(str)
    return dict(zip(("low", "typical", "high"), found.tolist(), strict=True))


def usual_labels(labels: Sequence[str]) -> dict[str, Any]:
    """The same for `categories`, of which the first is the most frequent."""
    return {"typical": labels[0], "categories": list(labels)}


def in_batches(arrays: Sequence[np.ndarray]) -> Iterator[list[np.ndarray]]:
    """`[rows]` arrays in at least one batch, since a network takes many numbers for each row."""
    for start in range(0, max([1, *map(len, arrays)]), _BATCH_ROWS):
        yield [array[start : start + _BATCH_ROWS] for array in arrays]


def seconds(dates: tf.Tensor) -> tf.Tensor:
    """`[rows]` float64 seconds since 1970, or NaN for a gap. Other text than a date is an error."""
    dates = tf.strings.strip(dates)
    is_date = tf.strings.regex_full_match(dates, _ISO_DATE)
    is_wrong = ~is_date & tf.not_equal(dates, "")
    message = "Write dates as 2024-01-31 or 2024-01-31T18:00:00, in UTC, and not as"
    check = tf.debugging.Assert(~tf.reduce_any(is_wrong), [message, dates[is_wrong]], summarize=1)
    with tf.control_dependencies([check] if check is not None else []):
        digits = tf.strings.regex_replace(tf.where(is_date, dates, _EPOCH), r"\D", "") + "000000"
    year, month, day, hour, minute, second = (
        tf.strings.to_number(tf.strings.substr(digits, start, width), tf.float64)
        for start, width in ((0, 4), (4, 2), (6, 2), (8, 2), (10, 2), (12, 2))
    )
    # In a year that starts in March the leap day comes last, and five months have 153 days.
    year -= tf.cast(month < 3.0, tf.float64)
    days_to_year = 365.0 * year + year // 4.0 - year // 100.0 + year // 400.0
    days_to_month = (153.0 * ((month + 9.0) % 12.0) + 2.0) // 5.0
    days = days_to_year + days_to_month + day - 1.0 - _DAYS_TO_EPOCH
    total = DAY * days + 3600.0 * hour + 60.0 * minute + second
    return tf.where(is_date, total, tf.constant(np.nan, tf.float64))


def positions(labels: tf.Tensor, vocabulary: Sequence[str]) -> tf.Tensor:
    """The int32 position in `vocabulary` of each of `[rows]` strings, or -1.

    A label is also found as another program writes it, such as `TRUE` for `True`. The search is of
    sorted fingerprints, so that a graph needs no table to be initialized.
    """
    places = {other: at for at, label in enumerate(vocabulary) for other in _spellings(label)}
    places |= {label: at for at, label in enumerate(vocabulary)}

    def fingerprints(strings: tf.Tensor) -> tf.Tensor:
        return tf.strings.to_hash_bucket_fast(strings, 2**62)

    known = tf.constant(list(places), tf.string)
    order = tf.argsort(fingerprints(known))
    found = tf.searchsorted(fingerprints(tf.gather(known, order)), fingerprints(labels))
    nearest = tf.gather(order, tf.minimum(found, len(places) - 1))
    is_known = tf.equal(tf.gather(known, nearest), labels)
    return tf.where(is_known, tf.gather(list(places.values()), nearest), -1)


def _spellings(label: str) -> list[str]:
    """How spreadsheets, pandas and Arrow write a truth value or a whole number."""
    if label.lower() in ("false", "true"):
        digit = str(int(label.lower() == "true"))
        return [label.lower(), label.title(), label.upper(), digit, f"{digit}.0"]
    whole = re.fullmatch(r"(-?(?:0|[1-9][0-9]*))(?:\.0)?", label)
    return [whole[1], f"{whole[1]}.0"] if whole else []


def _as_arrow(name: str, values: Any) -> pa.Array:
    if isinstance(values, tf.Tensor) or np.isscalar(values) or values is None:
        values = np.atleast_1d(np.asarray(values))
    try:
        cells = pa.array(values, from_pandas=True)
    except (pa.ArrowException, TypeError):
        raise ValueError(
            f"The predictor {name!r} must be one column of numbers, of text or of dates, and no "
            "mixture of them. Convert it."
        ) from None
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _is_text(cells: pa.Array) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def _as_times(cells: pa.Array) -> pa.Array:
    """Whole seconds in UTC. Raises `ArrowInvalid` for anything but times or ISO 8601."""
    if _is_text(cells):
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
        try:
            cells = cells.cast(pa.timestamp("us"))
        except pa.ArrowInvalid:
            cells = cells.cast(pa.timestamp("us", "UTC"))
    elif not pa.types.is_temporal(cells.type):
        raise pa.ArrowInvalid(f"it holds {cells.type}")
    return cells.cast(pa.timestamp("s"), safe=False)


def _as_labels(cells: pa.Array) -> pa.Array:
    if pa.types.is_floating(cells.type):  # pandas turns whole numbers into floats at any gap
        with contextlib.suppress(pa.ArrowInvalid):
            cells = cells.cast(pa.int64())
    return cells.cast(pa.string())
