"""Raw columns as numbers and codes. The same tensor code serves training and the SavedModel."""

import collections
import dataclasses
import functools
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tfp_lambert.export.inputs import DAY, Column, positions, seconds, usual_labels, usual_values

# A category with fewer rows has no effect of its own, and counts as unknown.
_LEAST_ROWS = 3
_MOST_CATEGORIES = 4096
# The headings of whole numbers that name things, such as "store_id", "storeId" or "ZIP code".
_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|key|sku|zip|code|zipcode|postcode)$"
    r"|^(index|rownames|unnamed: 0)$)|[a-z]I[dD]$"
)
_YEAR = 365.2425 * DAY
_THURSDAY = 3.0  # 1 January 1970, counted from Monday


class Encoded(NamedTuple):
    """Some rows as a network takes them.

    Attributes:
        numbers: `[rows, n]` standardized values. NaN is a gap.
        codes: `[rows, c]` int32 codes of categories, from 1. Code 0 is an unknown one.
    """

    numbers: tf.Tensor
    codes: tf.Tensor


@dataclasses.dataclass(frozen=True)
class Numbers:
    """A column of numbers, or of dates, each of which gives several.

    Attributes:
        varying: The positions of the measures that are not constant in the sample.
        centers, spreads: What standardizes each of those.
        usual: Its `usual_values` in the sample.
    """

    column: Column
    varying: np.ndarray
    centers: np.ndarray
    spreads: np.ndarray
    usual: dict[str, Any]

    @classmethod
    def of(cls, column: Column, values: np.ndarray) -> "Numbers":
        measures = _measures(column, tf.constant(values, column.dtype)).numpy()
        present = measures[~np.isnan(measures[:, 0])]
        if not len(present):
            return cls(column, np.zeros(0, int), np.zeros(0), np.zeros(0), {})
        is_varying = np.ptp(present, axis=0) > 0.0
        is_varying[0] |= len(present) < len(measures)  # its gaps may say something
        if column.kind == "date" and np.ptp(present[:, 0]) < _YEAR:
            is_varying[-2:] = False  # within a year, the season cannot be told from the trend
        usual = usual_values(column, present[:, 0])
        present = present[:, is_varying]
        centers = np.median(present, axis=0)
        spreads = np.array([_spread(deviations) for deviations in np.abs(present - centers).T])
        return cls(column, np.flatnonzero(is_varying), centers, spreads, usual)

    def __call__(self, values: tf.Tensor) -> tf.Tensor:
        """`[rows, len(varying)]` float64 from the column's `[rows]` tensor."""
        measures = tf.gather(_measures(self.column, values), self.varying, axis=1)
        return (measures - self.centers) / self.spreads


@dataclasses.dataclass(frozen=True)
class Categories:
    """A column of text, or of numbers that are identifiers. A frequent gap is a category too."""

    column: Column
    vocabulary: tuple[str, ...]

    @classmethod
    def of(cls, column: Column, values: np.ndarray) -> "Categories":
        labels = _labels(column, tf.constant(values, column.dtype)).numpy()
        frequent = collections.Counter(labels).most_common(_MOST_CATEGORIES)
        if len(frequent) == 1:
            return cls(column, ())
        return cls(column, tuple(label.decode() for label, rows in frequent if rows >= _LEAST_ROWS))

    def __call__(self, values: tf.Tensor) -> tf.Tensor:
        """`[rows]` codes from the column's `[rows]` tensor."""
        return positions(_labels(self.column, values), self.vocabulary) + 1


@dataclasses.dataclass(frozen=True)
class Features:
    """How each useful column is encoded.

    Attributes:
        given: All columns. Those that are constant, empty, or new in nearly every row are not used.
    """

    numbers: tuple[Numbers, ...]
    categories: tuple[Categories, ...]
    given: tuple[Column, ...]

    @classmethod
    def of(cls, columns: Sequence[Column], arrays: Sequence[np.ndarray]) -> "Features":
        """Learns the encoding from a sample, which has a `[rows]` array for each column."""
        numbers, categories = [], []
        for column, values in zip(columns, arrays, strict=True):
            if column.kind == "category" or _are_identifiers(column, values):
                if (labelled := Categories.of(column, values)).vocabulary:
                    categories.append(labelled)
            elif (measured := Numbers.of(column, values)).varying.size:
                numbers.append(measured)
        if not numbers and not categories:
            raise ValueError(
                "Each predictor is constant, empty or an identifier, so nothing can be learned "
                "from them. Fit the values by themselves."
            )
        return cls(tuple(numbers), tuple(categories), tuple(columns))

    @property
    def columns(self) -> tuple[Column, ...]:
        """The columns that are used, with those of `numbers` first."""
        of_numbers = [feature.column for feature in self.numbers]
        return (*of_numbers, *(feature.column for feature in self.categories))

    @property
    def usual(self) -> dict[str, dict[str, Any]]:
        """The manifest's `predictors`."""
        labelled = {
            feature.column.name: usual_labels(feature.vocabulary) for feature in self.categories
        }
        return {feature.column.name: feature.usual for feature in self.numbers} | labelled

    @functools.cached_property
    def sources(self) -> np.ndarray:
        """For each of the `[n]` encoded numbers, the position of its column in `columns`."""
        widths = [len(feature.varying) for feature in self.numbers]
        return np.repeat(np.arange(len(widths)), np.array(widths, int))

    @property
    def code_counts(self) -> list[int]:
        """For each of `categories`, how many codes it has, with that of an unknown category."""
        return [len(feature.vocabulary) + 1 for feature in self.categories]

    def gaps(self, encoded: Encoded) -> tf.Tensor:
        """`[rows, columns]`: the gaps among numbers, and the unknown categories."""
        firsts = np.searchsorted(self.sources, np.arange(len(self.numbers)))
        is_gap = tf.math.is_nan(tf.gather(encoded.numbers, firsts, axis=1))
        return tf.concat([is_gap, tf.equal(encoded.codes, 0)], axis=1)

    def blanked(self, encoded: Encoded, is_blank: np.ndarray) -> Encoded:
        """Arrays of encoded rows, with a gap wherever `is_blank`, `[..., columns]`, says."""
        numbers = np.where(is_blank[..., self.sources], np.float32(np.nan), encoded.numbers)
        return Encoded(numbers, np.where(is_blank[..., len(self.numbers) :], 0, encoded.codes))

    def encode(self, arrays: Sequence[np.ndarray]) -> Encoded:
        """Encodes a `[rows]` array for each of `given`."""
        by_column = dict(zip(self.given, arrays, strict=True))
        return self([tf.constant(by_column[column], column.dtype) for column in self.columns])

    def __call__(self, inputs: Sequence[tf.Tensor]) -> Encoded:
        """Encodes a `[rows]` tensor for each of `columns`."""
        rows, split = tf.size(inputs[0]), len(self.numbers)
        numbers = [feature(x) for feature, x in zip(self.numbers, inputs[:split], strict=True)]
        codes = [
            feature(x)[:, tf.newaxis]
            for feature, x in zip(self.categories, inputs[split:], strict=True)
        ]
        return Encoded(
            tf.concat([tf.zeros([rows, 0], tf.float64), *numbers], axis=1),
            tf.concat([tf.zeros([rows, 0], tf.int32), *codes], axis=1),
        )


def _measures(column: Column, values: tf.Tensor) -> tf.Tensor:
    """`[rows, 1]` numbers, or `[rows, 5]` of dates: the time, weekday, hour and season."""
    if column.kind == "number":
        gap = tf.constant(np.nan, tf.float64)
        return tf.where(tf.math.is_finite(values), values, gap)[:, tf.newaxis]
    time = seconds(values)
    weekday = (tf.floor(time / DAY) + _THURSDAY) % 7.0
    season = time * (2.0 * math.pi / _YEAR)
    return tf.stack([time, weekday, time % DAY, tf.sin(season), tf.cos(season)], axis=1)


def _spread(deviations: np.ndarray) -> float:
    """Roughly a standard deviation, but one that neither outliers nor many ties upset."""
    nonzero = deviations[deviations > 0.0]
    return float(np.quantile(nonzero, 0.68)) if len(nonzero) else 1.0


def _are_identifiers(column: Column, values: np.ndarray) -> bool:
    if column.kind != "number" or not _IDENTIFIER.search(column.name):
        return False
    return bool(np.all(np.isnan(values) | (values == np.round(values))))


def _labels(column: Column, values: tf.Tensor) -> tf.Tensor:
    if column.kind == "number":
        return tf.where(tf.math.is_nan(values), "", tf.strings.as_string(values, precision=0))
    return tf.strings.strip(values)
