"""`lambert fit --on all`, which must not learn from a column that new rows cannot have."""

import logging
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from trainer.errors import InputError

if TYPE_CHECKING:
    from trainer.reading.tables.numbers import ObservationReader, Observations

# Under such a heading, 1, 2, 3 and so on are the times of a series.
_TIME = re.compile(r"^t$|time|hour|day|week|month|quarter|year|period|step|trend", re.IGNORECASE)
# With fewer rows or fewer distinct values, a true predictor may well order the values exactly.
_LEAST_ROWS, _LEAST_DISTINCT = 30, 10
_ROWS_OF_A_BATCH = 1000

logger = logging.getLogger(__name__)


def screen(reader: "ObservationReader") -> None:
    """Leaves out the columns that number the rows. It seldom reads past the first batch.

    Raises:
        InputError: if another column gives the values away, as their logarithm or a tax would.
    """
    suspects = {name: np.empty((2, 0)) for name, kind in reader.kinds.items() if kind == "number"}
    counters: list[str] = []
    for index, batch in enumerate(reader):
        if index == 0:
            counters = [name for name in suspects if _numbers_rows(name, batch.predictors[name])]
            _report(counters, "the rows' numbers")
            suspects = {name: pairs for name, pairs in suspects.items() if name not in counters}
        for name, earlier in list(suspects.items()):
            pairs = np.stack([batch.predictors[name], batch.values])
            pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
            thinned = pairs[:, :: 1 + pairs.shape[1] // _ROWS_OF_A_BATCH]
            suspects[name] = np.hstack([earlier, thinned])
            if not (_is_monotonic(*pairs) and _is_monotonic(*suspects[name])):
                del suspects[name]
        if not suspects:
            break
    for name, (x, y) in suspects.items():
        if len(x) >= _LEAST_ROWS and min(len(set(x)), len(set(y))) >= _LEAST_DISTINCT:
            raise InputError(
                f"{name!r} puts {reader.heading('values')!r} exactly in order, so it seems to be "
                "made from it. Name the predictors in --on, with or without that one."
            )
    reader.leave_out(counters)
    if not reader.kinds:
        raise InputError(f"--on all finds no predictor in {reader.records.name}. Leave --on out.")


def without_identifiers(
    samples: Mapping[str | None, "Observations"], kinds: Mapping[str, str]
) -> dict[str | None, "Observations"]:
    """The groups' rows without the columns that a network would leave out too."""
    from tfp_lambert.export.inputs import Column
    from tfp_lambert.network.features import Features

    columns = [Column._make(column) for column in kinds.items()]
    arrays = [
        column.array(np.concatenate([rows.predictors[column.name] for rows in samples.values()]))
        for column in columns
    ]
    try:
        used = Features.of(columns, arrays).columns
    except ValueError as error:
        raise InputError(str(error)) from None
    _report([each.name for each in columns if each not in used], "constant, empty or identifiers")
    names = [column.name for column in columns if column in used]
    return {
        group: rows._replace(predictors={name: rows.predictors[name] for name in names})
        for group, rows in samples.items()
    }


def _numbers_rows(name: str, values: np.ndarray) -> bool:
    if _TIME.search(name) or len(values) < _LEAST_ROWS:
        return False
    return bool(values[0] in (0.0, 1.0) and np.all(np.diff(values) == 1.0))


def _is_monotonic(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether `y` never falls as `x` rises, or never rises. Ties, as of rounding, break neither."""
    return any(np.all(np.diff(signed[np.lexsort([signed, x])]) >= 0.0) for signed in (y, -y))


def _report(names: Sequence[str], reason: str) -> None:
    if names:
        logger.warning("Left out as %s: %s.", reason, ", ".join(map(repr, names)))
