"""`lambert fit --out`: saves a fit with what `lambert predict` needs to read a table alike."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from trainer.cli.column_fit.groups import GroupFit
from trainer.model.saved_fit import save_fit

if TYPE_CHECKING:
    from tfp_lambert.export.servable import Servable
    from trainer.reading.tables.numbers import ObservationReader

logger = logging.getLogger(__name__)


def save_groups(fits: Sequence[GroupFit], reader: "ObservationReader", out: str) -> None:
    """Saves the converged fits of a table's groups, or its one fit, as one model."""
    from tfp_lambert.export.fits import of_groups

    servables = [fit.result.servable(reader.heading("values")) for fit in fits]
    if by := reader.heading("groups"):
        groups = {str(fit.group): servable for fit, servable in zip(fits, servables, strict=True)}
        servables = [of_groups(by, groups)]
    save(servables[0], reader, out)


def save(servable: "Servable", reader: "ObservationReader", out: str) -> None:
    """Saves a fit of the table that `reader` has read."""
    reading = {"date_order": reader.date_order, "censored": reader.heading("censored")}
    save_fit(dataclasses.replace(servable, about=servable.about | reading), out)
    logger.info("Saved the fit in %s.", out)
