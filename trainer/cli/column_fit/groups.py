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
        group: its value in the column of `--by`, or `None` without that flag.
        missing: how many incomplete rows were left out.
        result: what `tfp_lambert.fit` returned or, with predictors, `tfp_lambert.regress`.
        symmetry: the `statistic` and `p_value` of the test of symmetry, unless `--kind` is h.
        problem: why there is no fit that converged.
        warning: why a fit that converged is poor.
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
        """The `[rows]` numbers that were fitted."""
        return self.rows.values

    @property
    def normal(self) -> tuple[float, float]:
        """The mean and standard deviation of the best normal distribution."""
        unit = np.abs(self.values).max()  # squares of the values themselves could overflow
        scaled = self.values / unit
        return float(scaled.mean() * unit), float(scaled.std() * unit)

    @property
    def normal_aic(self) -> float:
        """The AIC of that distribution or, with predictors, of least squares."""
        parameters = 2
        _, stddev = self.normal
        size = len(self.values)
        if self.rows.predictors:
            from tfp_lambert.estimation.design import Design

            design = Design.between(self.rows.predictors, self.values)
            response, whitened = design.values[:, 0], design.values[:, 1:]
            residuals = response - whitened @ (response @ whitened) / size
            parameters += whitened.shape[1]
            stddev = design.spread * np.std(residuals)
        deviance = size * (math.log(2 * math.pi) + 2 * math.log(stddev) + 1)
        return 2.0 * parameters + deviance


def fit_groups(samples: Mapping[str | None, "Observations"], **options: Any) -> list[GroupFit]:
    """Fits each group without its incomplete rows. One that fails does not stop the others.

    Args:
        samples: the rows of each group, as `read_observations` gives them.
        **options: keywords of `tfp_lambert.fit` or, with predictors, of `tfp_lambert.regress`.
    """
    import tfp_lambert
    from tfp_lambert.estimation.options import FitOptions

    try:
        asked_kind = FitOptions(**options).kind
    except ValueError as error:
        raise InputError(str(error)) from None
    with warnings.catch_warnings():
        for category in (tfp_lambert.ConvergenceWarning, tfp_lambert.PoorFitWarning):
            warnings.simplefilter("ignore", category)  # kept in `problem` and `warning`
        fits = [_fit_group(group, sample, options, asked_kind) for group, sample in samples.items()]
    missing = sum(fit.missing for fit in fits)
    if missing:
        what = "incomplete row" if fits[0].rows.predictors else "missing value"
        logger.warning("Left out %s %s%s.", missing, what, "" if missing == 1 else "s")
    return fits


def _fit_group(
    group: str | None, sample: "Observations", options: dict[str, Any], asked_kind: str
) -> GroupFit:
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
    symmetry = None if asked_kind == "h" else result.symmetry_test()._asdict()
    return GroupFit(group, rows, missing, result, symmetry, warning=message)


def _with_flags(message: str) -> str:
    """Python's `kind="h", base="normal"` as `--kind h --base normal`."""
    return re.sub(r',? (kind|base|method)="([\w-]+)"', r" --\1 \2", message)
