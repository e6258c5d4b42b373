"""The whole values of the columns' fields, which `--where` filters by.

A model's features cannot serve: they also hold each value's words, so that `Lighting` would find
the aisle `Outdoor lighting` too.
"""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Self

import numpy as np

from trainer.model.parts import Part
from trainer.recommend.catalogue.feature_files import Fields


@dataclasses.dataclass(frozen=True)
class StoredFields(Part):
    """The columns that have each value of each field.

    Attributes:
        text: in UTF-8, a line for each value: its field, a tab and the value.
        starts, columns: the value of line `i` belongs to `columns[starts[i]:starts[i + 1]]`.
    """

    prefix = "fields"
    keeps_with_new_rows = True

    text: np.ndarray
    starts: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(cls, fields: Fields, keys: Sequence[str]) -> Self:
        """The `fields` of the columns that have these keys."""
        holders = collections.defaultdict(list)
        for column, key in enumerate(keys):
            for pair in fields.get(key, ()):
                holders[pair].append(column)
        text = "\n".join(f"{field}\t{value}" for field, value in holders)
        return cls(
            text=np.frombuffer(text.encode(), np.uint8),
            starts=np.cumsum([0, *map(len, holders.values())]),
            columns=np.fromiter(itertools.chain.from_iterable(holders.values()), np.int32),
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @functools.cached_property
    def lines(self) -> dict[str, dict[str, int]]:
        """The line of each value, by its field and then by itself."""
        lines: dict[str, dict[str, int]] = {}
        for number, line in enumerate(self.text.tobytes().decode().split("\n")):
            field, _, value = line.partition("\t")
            lines.setdefault(field, {})[value] = number
        return lines

    def by_key(self, keys: Sequence[str]) -> Fields:
        """The inverse of `of`."""
        fields: Fields = {}
        for field, lines in self.lines.items():
            for value, line in lines.items():
                for column in self.columns[self.starts[line] : self.starts[line + 1]].tolist():
                    fields.setdefault(keys[column], []).append((field, value))
        return fields
