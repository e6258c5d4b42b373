"""`lambert fit --network`, which reads its table in batches."""

import dataclasses
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from trainer.errors import InputError
from trainer.store import scratch

if TYPE_CHECKING:
    from tfp_lambert.network.result import NetworkResult
    from trainer.reading.tables.numbers import ObservationReader

logger = logging.getLogger(__name__)


def fit_table(reader: "ObservationReader", support: Any, link: str | None) -> "NetworkResult":
    """Fits the rows that have a value and a weight. The options are those of `regress`."""
    from tfp_lambert.export.inputs import Column
    from tfp_lambert.network.fitting import fit_network
    from tfp_lambert.network.sampling import Batch, Table

    missing = 0

    def read() -> Iterator[Batch]:
        nonlocal missing
        missing = 0
        for batch in reader:
            weights = 0.0 if batch.weights is None else batch.weights
            rows = batch.take(~np.isnan(batch.values + weights))
            missing += len(batch.values) - len(rows.values)
            yield Batch(rows.predictors, rows.values, rows.weights, rows.censored)

    columns = tuple(Column._make(column) for column in reader.kinds.items())
    table = Table(str(reader.heading("values")), columns, read, scratch.folder)
    try:
        result = fit_network(table, support, link, logger.info)
    except ValueError as error:
        raise InputError(str(error)) from None
    if missing:
        logger.warning("Left out %s row%s without a value.", missing, "" if missing == 1 else "s")
    return result


def as_json(result: "NetworkResult") -> dict[str, Any]:
    """What `--json` prints of the fit."""
    return {
        "kept": result.kept,
        "link": result.link,
        "size": result.size,
        "support": dataclasses.asdict(result.support),
        "left_out": result.left_out,
        "held_out": result.held_out,
        "scores": {name: score._asdict() for name, score in result.scores.items()},
    }
