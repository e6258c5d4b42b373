"""Fits each group of a column, beside a normal distribution."""

import dataclasses
import logging
import math
import re
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from trainer.errors import InputError

if TYPE_CHECKING:
    from trainer.reading.numbers import Observations

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class GroupFit:
    """One group's complete rows, and their fit or the reason that there is none.

    Attributes:
        result: What `tfp_lambert.fit` returned or, with predictors, `tfp_lambert.regress`.
        problem: Why there is no fit that converged.
        warning: Why a fit that converged is poor.
    """

    group: str | None
    rows: "Observations"
    missing: int
    result: Any = None
    symmetry: dict[str, float] | None = None
    problem: str | None = None
    warning: str | None = None

    @property
    def values(self) -> np.ndarray:
        return self.rows.values

    @property
    def normal(self) -> tuple[float, float]:
        """The mean and standard deviation of the best normal distribution."""
        unit = np.abs(self.values).max()  # squares of the values themselves could overflow
        return float((self.values / unit).mean() * unit), float((self.values / unit).std() * unit)

    @property
    def normal_aic(self) -> float:
        """Of that distribution or, with predictors, of least squares."""
        parameters, stddev = 2, self.normal[1]
        if self.rows.predictors:
            from tfp_lambert.estimation.design import Design

            design = Design.between(self.rows.predictors, self.values)
            rest, white = design.values[:, 0], design.values[:, 1:]
            parameters += white.shape[1]
            stddev = design.spread * np.std(rest - white @ (rest @ white) / len(rest))
        size = len(self.values)
        return 2.0 * parameters + size * (math.log(2 * math.pi) + 2 * math.log(stddev) + 1)


def fit_groups(samples: Mapping[str | None, "Observations"], **options: Any) -> list[GroupFit]:
    """Fit each group without its incomplete rows. One that fails does not stop the others."""
    import tfp_lambert
    from tfp_lambert.estimation.options import FitOptions

    try:
        FitOptions(**options)
    except ValueError as error:
        raise InputError(str(error)) from None
    with warnings.catch_warnings():
        for category in (tfp_lambert.ConvergenceWarning, tfp_lambert.PoorFitWarning):
            warnings.simplefilter("ignore", category)  # kept in `problem` and `warning`
        fits = [_fit_group(group, sample, options) for group, sample in samples.items()]
    if missing := sum(fit.missing for fit in fits):
        what = "incomplete row" if fits[0].rows.predictors else "missing value"
        logger.warning("Left out %s %s%s.", missing, what, "" if missing == 1 else "s")
    return fits


def _fit_group(group: str | None, sample: "Observations", options: dict[str, Any]) -> GroupFit:
    import tfp_lambert

    rows = sample.complete()
    missing = len(sample.values) - len(rows.values)
    result: tfp_lambert.FitResult
    try:
        if rows.predictors:
            result = tfp_lambert.regress(rows.predictors, rows.values, **options)
        else:
            result = tfp_lambert.fit(rows.values, **options)
    except ValueError as error:
        return GroupFit(group, rows, missing, problem=str(error))
    message = result.diagnosis and _with_flags(result.diagnosis)
    if not result.converged:
        return GroupFit(group, rows, missing, result, problem=message)
    symmetry = None if result.kind == "h" else result.symmetry_test()._asdict()
    return GroupFit(group, rows, missing, result, symmetry, warning=message)


def _with_flags(message: str) -> str:
    """Python's `kind="h", base="normal"` as `--kind h --base normal`."""
    return re.sub(r',? (kind|base|method)="([\w-]+)"', r" --\1 \2", message)
