"""Lambert W functions, bijectors, distributions and estimators for TensorFlow Probability.

The Keras layers, the loss and the metrics need Keras 3 with its TensorFlow backend.

For users of R's LambertW package, the names correspond as follows:

| R | Here |
|---|---|
| `mu`, `mu_x` | `loc` |
| `sigma`, `sigma_x` | `scale` |
| `gamma` | `skewness` |
| `delta` | `tailweight` |
| `delta_l`, `delta_r` | `tailweight`, `right_tailweight` |
| `alpha` | Always 1 |
| `type = "s"`, `"h"`, `"hh"` | `kind`. R's default is `"h"`, and ours `"auto"` |
| `distname = "normal"`, `"t"` | `base="normal"`, `"student-t"` |
| `W(z)` | `lambertw(z)` |
| `dLambertW`, `pLambertW`, `qLambertW`, `rLambertW` | `prob`, `cdf`, `quantile`, `sample` |
| `mLambertW` | `mean`, `stddev`, `skewness_coefficient`, `kurtosis` |
| `MLE_LambertW`, `IGMM` | `fit` with `method="mle"`, `"igmm"` |
| `test_symmetry` | `FitResult.symmetry_test` |
| `Gaussianize` | `Gaussianizer`, whose output has mean 0 and variance 1 |

Two differences from R change the numbers:

- **The short tail of kind `s`.** R's density ends at a bound, and adds W's second branch. Ours
  continues on the whole line. Fits agree while no value is near the point where `LambertWSkew`
  turns straight, which holds for mild skew.
- **A Student-t base.** Our `scale` is the t's own, as with R's `use.mean.variance = FALSE`. R's
  default standardizes by the standard deviation, which rescales `gamma` and `delta`.
"""

import importlib.util
from typing import TYPE_CHECKING, Any

from tfp_lambert import backend  # noqa: F401 (first, as it explains a failure to import Keras)
from tfp_lambert.bijectors.skew import LambertWSkew
from tfp_lambert.bijectors.tail import LambertWHeavyTail
from tfp_lambert.distributions.bounded import BoundedLambertW
from tfp_lambert.distributions.counts import LambertCounts
from tfp_lambert.distributions.skew import SkewLambertW, SkewLambertWNormal
from tfp_lambert.distributions.tail import TailLambertW, TailLambertWNormal
from tfp_lambert.estimation.linear import RegressionResult
from tfp_lambert.estimation.result import ConvergenceWarning, FitResult, PoorFitWarning
from tfp_lambert.export.loading import SavedFit, load_fit
from tfp_lambert.fitting import fit, regress
from tfp_lambert.network.result import NetworkResult
from tfp_lambert.regression.loss import LambertWLoss
from tfp_lambert.regression.metric import LambertWCoverage, LambertWMetric
from tfp_lambert.regression.output import LambertWOutput
from tfp_lambert.regression.quantiles import LambertWQuantiles
from tfp_lambert.special import lambertw, lambertw_extended

if TYPE_CHECKING:
    from tfp_lambert.gaussianizer import Gaussianizer

__all__ = [
    "BoundedLambertW",
    "ConvergenceWarning",
    "FitResult",
    "LambertCounts",
    "LambertWCoverage",
    "LambertWHeavyTail",
    "LambertWLoss",
    "LambertWMetric",
    "LambertWOutput",
    "LambertWQuantiles",
    "LambertWSkew",
    "NetworkResult",
    "PoorFitWarning",
    "RegressionResult",
    "SavedFit",
    "SkewLambertW",
    "SkewLambertWNormal",
    "TailLambertW",
    "TailLambertWNormal",
    "fit",
    "lambertw",
    "lambertw_extended",
    "load_fit",
    "regress",
]
if importlib.util.find_spec("sklearn"):
    __all__ += ["Gaussianizer"]


def __getattr__(name: str) -> Any:
    if name != "Gaussianizer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name not in __all__:
        raise ImportError(
            'Gaussianizer needs scikit-learn. In the tfp-lambert folder: pip install ".[sklearn]"'
        )
    return importlib.import_module("tfp_lambert.gaussianizer").Gaussianizer
