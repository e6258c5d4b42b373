"""Fits each group of a column, beside a normal distribution."""

import dataclasses
import logging
import math
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from trainer.errors import InputError

if TYPE_CHECKING:
    from tfp_lambert import FitResult

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class GroupFit:
    """One group's values, and their fit or the reason that there is none."""

    group: str | None
    values: np.ndarray
    missing: int
    result: "FitResult | None" = None
    symmetry: dict[str, float] | None = None
    problem: str | None = None

    @property
    def normal(self) -> tuple[float, float]:
        """The mean and standard deviation of the best normal distribution."""
        unit = np.abs(self.values).max()  # squares of the values themselves could overflow
        return float((self.values / unit).mean() * unit), float((self.values / unit).std() * unit)

    @property
    def normal_aic(self) -> float:
        return 4.0 + len(self.values) * (math.log(2 * math.pi) + 2 * math.log(self.normal[1]) + 1)


def fit_groups(samples: Mapping[str | None, np.ndarray], **options: Any) -> list[GroupFit]:
    """`tfp_lambert.fit` each group without its NaNs. One that fails does not stop the others."""
    import tfp_lambert
    from tfp_lambert.estimation.options import FitOptions

    try:
        FitOptions(**options)
    except ValueError as error:
        raise InputError(str(error)) from None
    fits = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tfp_lambert.ConvergenceWarning)  # kept in `problem`
        for group, sample in samples.items():
            values = sample[~np.isnan(sample)]
            missing = len(sample) - len(values)
            try:
                result = tfp_lambert.fit(values, **options)
            except ValueError as error:
                fits.append(GroupFit(group, values, missing, problem=str(error)))
                continue
            is_testable = result.converged and result.kind != "h"
            symmetry = result.symmetry_test()._asdict() if is_testable else None
            problem = result.failure and f"The fit did not converge: {result.failure}."
            fits.append(GroupFit(group, values, missing, result, symmetry, problem))
    if missing := sum(fit.missing for fit in fits):
        logger.warning("Left out %s missing %s.", missing, "value" if missing == 1 else "values")
    return fits
