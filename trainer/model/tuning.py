"""Which of a model's settings were given and which were chosen, and on how much data."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from trainer.config import Config
from trainer.config.training import (
    LikelihoodOptions,
    ModelOptions,
    RunOptions,
    ShardOptions,
    VectorOptions,
)
from trainer.counting import paging
from trainer.reading.table import DAY

if TYPE_CHECKING:
    from trainer.counting.counts import Counts

# A log's length is measured from this quantile of its times, so a mistyped year adds nothing.
_START_QUANTILE = 0.01
_SAMPLED_TIMES = 2**22


@dataclasses.dataclass(frozen=True)
class Validated:
    """Beside the settings that were chosen: the figure that they reached, by its name."""

    validation: dict[str, float] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class Tuning:
    """The manifest's `tuning`, from which an update knows what to keep and what to choose again.

    Attributes:
        given: the core's options of training that the user set, by keyword.
        chosen: those that the validation trials chose. All others went by rule.
        extent: the `extent_of` the data at that time, which is also when the components chose their
            settings, such as the calibration and the signals' weights.
        until: the end of that data in seconds since 1970, if it is a log.
        validation: the figure that the chosen settings reached in the trials, by its name.
    """

    given: dict[str, Any]
    chosen: dict[str, Any] = dataclasses.field(default_factory=dict)
    extent: dict[str, float] = dataclasses.field(default_factory=dict)
    until: float | None = None
    validation: dict[str, float] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, counts: Counts, given: Config, chosen: Config) -> Self:
        """The record of a choice that has just been made on these counts."""
        until = counts.span[1] if counts.is_dated else None
        validation = chosen[Validated].validation
        return cls(core_options(given), core_options(chosen), extent_of(counts), until, validation)


def core_options(config: Config) -> dict[str, Any]:
    """The options that are set and that decide how any counts are fitted, by keyword."""
    model = config.only(ModelOptions, LikelihoodOptions, VectorOptions, ShardOptions)
    options = model.replace(RunOptions, epochs=config.run.epochs, tune=config.run.tune)
    return {name: value for name, value in options.to_dict().items() if value is not None}


def extent_of(counts: Counts) -> dict[str, float]:
    """Each measure by which data can grow: keys, cells, the sum of counts, and a log's length."""
    rows, columns = counts.shape
    extent: dict[str, float] = {"rows": rows, "columns": columns, "cells": counts.filled}
    if counts.kind.absent_is_zero:
        extent["total"] = float(counts.marginals[0].sums.sum())
    if counts.events is not None:
        times = counts.events["time"]
        extent["events"] = len(times)
        start = np.quantile(paging.sample(times, _SAMPLED_TIMES), _START_QUANTILE)
        extent["days"] = float(counts.span[1] - start) / DAY
    return extent
