"""What the user says of the keys, beside the table: names and features."""

import dataclasses
import logging
from typing import Self, TypeVar

import numpy as np

from trainer.config.counting import TableHeadings
from trainer.counting.counts import Counts, Keys
from trainer.counting.forgotten import Forgotten
from trainer.errors import InputError
from trainer.model.carried import Carried
from trainer.model.factorization import Factorization
from trainer.model.side import Side
from trainer.reading.cells.identifiers import Spellings
from trainer.reading.tables.labels import read_names
from trainer.recommend.catalogue.feature_files import Features, Fields, as_features, read_fields
from trainer.recommend.catalogue.features import with_features
from trainer.recommend.catalogue.fields import StoredFields
from trainer.recommend.options import LogOptions

Value = TypeVar("Value")

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Catalogue:
    """Names and features, by key.

    Attributes:
        names: those of the columns.
        rows, columns: their features.
        fields: the whole values behind the columns' features.
    """

    names: dict[str, str] = dataclasses.field(default_factory=dict)
    rows: Features = dataclasses.field(default_factory=dict)
    columns: Features = dataclasses.field(default_factory=dict)
    fields: Fields = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, model: Factorization) -> Self:
        """What a model holds."""
        rows, columns = model.rows, model.columns
        stored = model.part(StoredFields)
        fields = stored.by_key(columns.keys) if stored else {}
        return cls(_names_of(columns), _features_of(rows), _features_of(columns), fields)

    def extended(self, counts: Counts, options: LogOptions, encoding: str) -> Self:
        """With the names that the counts hold, and with the files that the options name."""
        names = _names_of(counts.columns) | self.names
        headings = counts.config[TableHeadings].headings or {}
        if options.names:
            heading = headings.get("column", "")
            listed = read_names(options.names, counts.columns.keys, heading, encoding=encoding)
            listed = _spelled_as(counts.columns, listed)
            _check_overlap(options.names, listed, counts.columns, "column", self.columns)
            names |= listed
        of_rows = _read(options.row_features, self.rows, counts.rows, "row", headings, encoding)
        fields = _read(options.features, self.columns, counts.columns, "column", headings, encoding)
        rows, columns = self.rows | as_features(of_rows), self.columns | as_features(fields)
        return type(self)(names, rows, columns, self.fields | fields)

    def without(self, forgotten: Forgotten) -> Self:
        """Without what it says of forgotten people."""
        return dataclasses.replace(
            self,
            names=_except(self.names, forgotten.columns),
            rows=_except(self.rows, forgotten.rows),
            columns=_except(self.columns, forgotten.columns),
            fields=_except(self.fields, forgotten.columns),
        )

    def within(self, counts: Counts) -> Self:
        """The features of these counts' keys, and of no others."""
        return type(self)({}, _only(self.rows, counts.rows), _only(self.columns, counts.columns))

    @property
    def has_features(self) -> bool:
        """Whether any row or column has features."""
        return bool(self.rows or self.columns)

    def describe(self, model: Factorization) -> Factorization:
        """The model with these names and features, and so perhaps with more keys."""
        rows, columns, seen = model.rows, model.columns, model.seen
        carried = model.config[Carried]
        if self.rows and seen:
            rows = with_features(rows, self.rows, carried.rows)
            starts, entries = seen
            seen = np.pad(starts, (0, len(rows) - len(model.rows)), "edge"), entries
        if self.columns:
            columns = with_features(columns, self.columns, carried.columns)
            # An earlier release kept no fields, and a filter on a part of them would miss columns.
            if self.fields.keys() >= self.columns.keys():
                model = model.with_parts(StoredFields.of(self.fields, columns.keys))
        if self.names:
            known = _names_of(columns) | self.names
            names = [known.get(key, "") for key in columns.keys]
            columns = dataclasses.replace(columns, names=names)
        return dataclasses.replace(model, rows=rows, columns=columns, seen=seen)


def _names_of(side: Side | Keys) -> dict[str, str]:
    """The names of the keys that have one."""
    return {key: name for key, name in zip(side.keys, side.names or (), strict=False) if name}


def _features_of(side: Side) -> Features:
    """The features of the keys that have any."""
    if not side.features:
        return {}
    lists = map(side.features.of, range(len(side)))
    return {key: features for key, features in zip(side.keys, lists, strict=True) if features}


def _spelled_as(keys: Keys, by_key: dict[str, Value]) -> dict[str, Value]:
    return dict(zip(Spellings(keys.keys).of_all(by_key), by_key.values(), strict=True))


def _except(by_key: dict[str, Value], keys: frozenset[str]) -> dict[str, Value]:
    spellings = Spellings(list(keys))
    return {key: by_key[key] for key in by_key if spellings.of(key) not in keys} if keys else by_key


def _only(features: Features, keys: Keys) -> Features:
    return {key: features[key] for key in keys.keys if key in features}


def _read(
    path: str | None,
    earlier: Features,
    keys: Keys,
    noun: str,
    headings: dict[str, str],
    encoding: str,
) -> Fields:
    """The fields of the keys that have any in a file of features, if one is given.

    Args:
        earlier: the features that the side has already.
        keys: the table's on that side.
        noun: what a message calls one of them.
        headings: the table's own, by that noun.
    """
    if not path:
        return {}
    known = set(keys.keys)
    listed = _spelled_as(keys, read_fields(path, keys.keys, headings.get(noun, ""), encoding))
    _check_overlap(path, listed, keys, noun, earlier)
    blank = [key for key, features in listed.items() if not features and key not in known]
    if blank:
        message = (
            "%s of the %ss in %s have neither cells nor features, such as %r, and are left out."
        )
        logger.warning(message, f"{len(blank):,}", noun, path, blank[0])

    found = {key: features for key, features in listed.items() if features}
    if not found:
        raise InputError(f"{path} has identifiers, but all its other cells are empty.")
    in_table = len(known & found.keys())
    only_listed = len(found) - in_table
    message = "Read features of %s of the table's %s %ss from %s, and of %s more."
    logger.info(message, f"{in_table:,}", f"{len(known):,}", noun, path, f"{only_listed:,}")
    return found


def _check_overlap(path: str, found: dict, keys: Keys, noun: str, earlier: Features) -> None:
    """Refuses a file with none of the table's keys, unless the model has features already.

    Such a model may get those of new keys alone.
    """
    if not earlier and found.keys().isdisjoint(keys.keys):
        raise InputError(
            f"{path} has no {noun} of the table, such as {keys.keys[0]!r}. "
            "One of its columns must hold those identifiers."
        )
