"""What the user says of the keys, beside the table: names and features."""

import dataclasses
import logging
from typing import Self

import numpy as np

from trainer.counting.counts import Counts, Keys
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.side import Side
from trainer.reading.labels import read_names
from trainer.recommend.catalogue.feature_files import Features, read_features
from trainer.recommend.catalogue.features import with_features
from trainer.recommend.options import LogOptions

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Catalogue:
    """By key. `names` are the columns'."""

    names: dict[str, str] = dataclasses.field(default_factory=dict)
    rows: Features = dataclasses.field(default_factory=dict)
    columns: Features = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, model: Factorization) -> Self:
        names = dict(zip(model.columns.keys, model.columns.names or (), strict=False))
        return cls(names, _stored(model.rows), _stored(model.columns))

    def extended(self, counts: Counts, options: LogOptions, encoding: str) -> Self:
        """With the names that the counts hold, and with the files that the options name."""
        names = dict(zip(counts.columns.keys, counts.columns.names or (), strict=False))
        names = {key: name for own in (names, self.names) for key, name in own.items() if name}
        if options.names:
            listed = read_names(options.names, encoding=encoding)
            _check_overlap(options.names, listed, counts.columns, "column", self.columns)
            names |= listed
        return type(self)(
            names,
            self.rows | _read(options.row_features, counts.rows, "row", encoding, self.rows),
            self.columns
            | _read(options.features, counts.columns, "column", encoding, self.columns),
        )

    def within(self, counts: Counts) -> Self:
        """The features of these counts' keys, and of no others."""
        rows, columns = (
            {key: own[key] for key in keys.keys if key in own}
            for own, keys in ((self.rows, counts.rows), (self.columns, counts.columns))
        )
        return type(self)({}, rows, columns)

    @property
    def has_features(self) -> bool:
        return bool(self.rows or self.columns)

    def describe(self, model: Factorization) -> Factorization:
        """The model with these names and features, and so perhaps with more keys."""
        rows, columns, seen = model.rows, model.columns, model.seen
        if self.rows and seen:
            rows = with_features(rows, self.rows)
            seen = np.pad(seen[0], (0, len(rows) - len(model.rows)), "edge"), seen[1]
        if self.columns:
            columns = with_features(columns, self.columns)
        if self.names:
            names = [self.names.get(key, "") for key in columns.keys]
            columns = dataclasses.replace(columns, names=names)
        return dataclasses.replace(model, rows=rows, columns=columns, seen=seen)


def _stored(side: Side) -> Features:
    own = side.features
    return {key: x for at, key in enumerate(side.keys) if (x := own.of(at))} if own else {}


def _read(path: str | None, keys: Keys, noun: str, encoding: str, earlier: Features) -> Features:
    if not path:
        return {}
    known = set(keys.keys)
    found = read_features(path, known, encoding)
    _check_overlap(path, found, keys, noun, earlier)
    if blank := [key for key, own in found.items() if not own and key not in known]:
        message = (
            "%s of the %ss in %s have neither cells nor features, such as %r, and are left out."
        )
        logger.warning(message, f"{len(blank):,}", noun, path, blank[0])
    found = {key: own for key, own in found.items() if own}
    if not found:
        raise InputError(f"{path} has identifiers, but all its other cells are empty.")
    had = len(known & found.keys())
    message = "Read features of %s of the table's %s %ss from %s, and of %s more."
    logger.info(message, f"{had:,}", f"{len(known):,}", noun, path, f"{len(found) - had:,}")
    return found


def _check_overlap(path: str, found: dict, keys: Keys, noun: str, earlier: Features) -> None:
    """A model that has features may get those of new keys alone."""
    if not earlier and found.keys().isdisjoint(keys.keys):
        raise InputError(
            f"{path} has no {noun} of the table, such as {keys.keys[0]!r}. "
            "Its first column must hold those identifiers."
        )
