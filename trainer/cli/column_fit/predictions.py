"""`lambert predict` for a saved fit, which reads its table in batches."""

import logging
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from trainer.config.counting import TableOptions
from trainer.reading.formats.records import Records, open_records
from trainer.reading.tables.numbers import ObservationReader

if TYPE_CHECKING:
    from tfp_lambert.export.loading import SavedFit

logger = logging.getLogger(__name__)


def predict_table(
    fit: "SavedFit",
    path: str,
    quantiles: Sequence[float],
    level: float,
    encoding: str,
    options: dict[str, Any],
) -> Iterator[dict[str, np.ndarray]]:
    """Yields `fit.predict` for each batch of a table, and for a table without rows once.

    Args:
        options: fields of `TableOptions`.
    """
    options = {"date_order": fit.manifest.get("date_order"), **options}
    records = open_records(path, encoding, TableOptions.parse(options))
    kinds = fit.columns
    by = next(iter(kinds)) if fit.manifest["fit"] == "groups" else None
    on = {_place(records, name) or name: name for name in kinds if name != by}
    target, censored = _place(records, fit.target), _place(records, fit.manifest.get("censored"))
    reader = ObservationReader(
        path,
        target,
        _place(records, by) or by,
        {place: kinds[name] for place, name in on.items()},
        censored=censored,
        encoding=encoding,
        **options,
    )
    rows = unanswered = 0
    for batch in reader:
        x: dict[str, Any] = {on[place]: values for place, values in batch.predictors.items()}
        x |= {by: batch.groups} if by else {}
        x |= {fit.manifest["censored"]: batch.censored} if censored else {}
        answers = fit.predict(x | {fit.target if target else "": batch.values}, quantiles, level)
        rows += len(batch.values)
        unanswered += np.isnan(answers["median"]).sum()
        yield answers
    if not rows:
        yield fit.predict({name: [] for name in (*kinds, fit.target if target else "")}, quantiles)
    if unanswered:
        logger.warning(
            "warning: %s of %s rows have no answer, as each has a gap, or a group or category "
            "that the fit has not met. A fit with --network answers every row.",
            f"{unanswered:,}",
            f"{rows:,}",
        )


def _place(records: Records, name: str | None) -> str | None:
    """What finds a column of the fit in this table. One that had no heading goes by position."""
    if name is None or records.has(name):
        return name
    position = re.fullmatch(r"column (\d+)", name)
    return position[1] if position and int(position[1]) <= len(records.names) else None
