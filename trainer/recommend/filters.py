"""`--where`: which columns have the values that a request asks for."""

import collections
import difflib
import functools
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from trainer.errors import InputError
from trainer.model import ops
from trainer.model.factorization import Factorization
from trainer.model.keys import is_list
from trainer.reading.report import shown
from trainer.recommend.catalogue.feature_files import folded
from trainer.recommend.catalogue.fields import StoredFields

Where = str | Iterable[str] | Mapping[str, Any]
"""`FIELD=VALUE`, a list of such, or a value or a list of values by field."""

Conditions = frozenset[tuple[str, str]]
"""Fields with values. A column must have one of the values of each field."""

_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER})? ?\.\. ?({_NUMBER})?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d?\d?\.\d{3}")
_PADDED = re.compile(r"0\d+")
_LIST_SEPARATOR = re.compile(r" ?[,;] ?")
# The limits of what an error message shows and searches.
_MOST_SHOWN = 6
_LONGEST_COMPARED = 60
_MOST_COMPARED = 5000


def read_conditions(where: Where | None) -> Conditions:
    """The conditions that `where` spells."""
    if where is None:
        return frozenset()
    pairs = []
    if hasattr(where, "items"):
        for field, given in where.items():
            values = list(given) if is_list(given) else [given]
            if not values or any(value is None for value in values):
                raise InputError(f"--where has no value for the field {shown(field)}.")
            pairs += [(field, value) for value in values]
    else:
        for text in map(str, where if is_list(where) else [where]):
            field, equals, value = text.partition("=")
            if not equals:
                raise InputError(
                    f"--where takes FIELD=VALUE, such as aisle=toys, and not {shown(text)}."
                )
            pairs.append((field, value))
    return frozenset((folded(str(field)), folded(str(value))) for field, value in pairs)


class Filters:
    """Finds the columns of a model that meet some conditions."""

    def __init__(self, model: Factorization) -> None:
        self._model = model
        self._stored = model.part(StoredFields)

    @functools.cached_property
    def fields(self) -> dict[str, "_Field"]:
        """The fields that conditions may name."""
        lines = self._stored.lines if self._stored else {}
        return {name: _Field(name, of_field) for name, of_field in lines.items()}

    def mask(self, conditions: Conditions) -> np.ndarray:
        """`[columns]`: whether each meets the conditions.

        Raises:
            InputError: if no column has one of the fields, or one of the values.
        """
        if self._stored is None:
            raise self._without_fields()
        lines_by_field: dict[str, list[int]] = collections.defaultdict(list)
        for field, value in sorted(conditions):
            if field not in self.fields:
                hint = _hint(field, self.fields, "The fields are")
                raise InputError(f"The model's features have no field {shown(field)}. {hint}")
            lines_by_field[field] += self.fields[field].lines_of(value)

        mask = np.ones(len(self._model.columns), bool)
        for lines in lines_by_field.values():
            _, places = ops.spans(self._stored.starts, np.array(lines))
            has_value = np.zeros_like(mask)
            has_value[self._stored.columns[places]] = True
            mask &= has_value
        return mask

    def _without_fields(self) -> InputError:
        if not self._model.columns.features:
            return InputError(
                "--where filters by the fields of --features, and the model was trained without "
                "them. Train with --features FILE, or list the columns for --allow."
            )
        return InputError(
            "--where needs the whole values of the fields, and a model of an earlier release has "
            "kept only their words. Give the whole --features FILE to `lambert update` or `train`."
        )


class _Field:
    """The values of one field.

    Args:
        lines: the line of each value in `StoredFields`.
    """

    def __init__(self, name: str, lines: dict[str, int]) -> None:
        self._name = name
        self._lines = lines

    def lines_of(self, value: str) -> list[int]:
        """The lines of the values that a typed one stands for; one at least."""
        lines = list(self._by_spelling.get(value, ()))
        ends = _RANGE.fullmatch(value)
        if ends and any(ends.groups()) and not lines:
            return self._in_range(float(ends[1] or "-inf"), float(ends[2] or "inf"), value)
        is_number = re.fullmatch(_NUMBER, value) and not (lines and self._has_codes)
        if is_number and self._numbers is not None:
            lines += self._lines_where(self._numbers == float(value))
        if not lines:
            hint = _hint(value, self._by_spelling, "Its values are")
            raise InputError(f"No column has the {self._name} {shown(value)}. {hint}")
        return lines

    def _in_range(self, low: float, high: float, typed: str) -> list[int]:
        if self._numbers is None:
            raise InputError(
                f"The marks in the field {self._name!r} may stand for decimals or for thousands, "
                "so it has no ranges. Write its numbers in one plain way in the --features file."
            )
        is_number = ~np.isnan(self._numbers)
        others = [value for value, ok in zip(self._lines, is_number, strict=True) if not ok]
        # A word such as "unknown" lies in no range, but "2 kg" might.
        doubtful = [value for value in others if re.search(r"\d", value)]
        if doubtful or not is_number.any():
            raise InputError(
                f"A range needs plain numbers, and the field {self._name!r} has "
                f"{shown((doubtful or others)[0])}. Name the values, with a --where for each."
            )
        lines = self._lines_where((low <= self._numbers) & (self._numbers <= high))
        if not lines:
            raise InputError(
                f"No column has a {self._name} in {shown(typed)}. Its values run from "
                f"{np.nanmin(self._numbers):g} to {np.nanmax(self._numbers):g}."
            )
        return lines

    def _lines_where(self, is_wanted: np.ndarray) -> list[int]:
        return np.fromiter(self._lines.values(), int)[is_wanted].tolist()

    @functools.cached_property
    def _by_spelling(self) -> dict[str, list[int]]:
        """The lines of each value. In a field of lists such as `red, blue`, of each item too."""
        by_spelling = {value: [line] for value, line in self._lines.items()}
        for value, items in _listed_items(self._lines).items():
            for item in items:
                by_spelling.setdefault(item, []).append(self._lines[value])
        return by_spelling

    @functools.cached_property
    def _has_codes(self) -> bool:
        """Beside a code such as `007`, the spelling of a number counts."""
        return any(map(_PADDED.fullmatch, self._lines))

    @functools.cached_property
    def _numbers(self) -> np.ndarray | None:
        """`[values]`: the number that each spells, such as `$1,200.50`, or else NaN.

        It is `None` if a mark may stand for decimals or for thousands, as in `1.200` beside `950`.
        """
        values = list(self._lines)
        is_plain = all(re.fullmatch(rf"{_NUMBER}|\D*", value) for value in values)
        if is_plain and not any(map(_MAYBE_THOUSANDS.fullmatch, values)):
            return np.array([float(x) if re.search(r"\d", x) else np.nan for x in values])
        import pyarrow as pa  # slow to import, and plain numbers do without

        from trainer.reading.cells.number_reader import NumberReader

        try:
            return NumberReader(None, None).parse(pa.array(map(str.upper, values)), str)[0]
        except InputError:
            return None


def _listed_items(values: Collection[str]) -> dict[str, set[str]]:
    """The items of the values that have commas or semicolons, if the field holds lists.

    It does if most of those items stand in another value too. `Home, garden and tools` is no list.
    """
    items = {value: {*_LIST_SEPARATOR.split(value)} - {""} for value in values}
    uses = collections.Counter(item for of_value in items.values() for item in of_value)
    lists = {
        value: of_value
        for value, of_value in items.items()
        if len(of_value) > 1 and not re.fullmatch(r"\D{0,4}[\d.]+(,[\d.]+)+\D{0,4}", value)
    }
    recurs = [uses[item] > 1 for of_value in lists.values() for item in of_value]
    return lists if 2 * sum(recurs) > len(recurs) else {}


def _hint(typed: str, known: Collection[str], lead: str) -> str:
    """Suggests the known texts that hold the typed one or look like it, or else lists some."""
    compared = list(known)[:_MOST_COMPARED]
    alike = sorted((text for text in compared if typed and typed in text), key=len)
    alike += difflib.get_close_matches(typed[:_LONGEST_COMPARED], compared)
    if alike:
        return f"Did you mean {' or '.join(map(shown, list(dict.fromkeys(alike))[:3]))}?"
    more = f" and {len(known) - _MOST_SHOWN:,} more" if len(known) > _MOST_SHOWN else ""
    return f"{lead} {', '.join(map(shown, compared[:_MOST_SHOWN]))}{more}."
