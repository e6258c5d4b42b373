"""Lambert W functions, bijectors, distributions and estimators for TensorFlow Probability."""

import importlib.util
from typing import Any

from tfp_lambert import backend  # noqa: F401 (first, as it explains a failure to import Keras)
from tfp_lambert.bijectors.skew import LambertWSkew
from tfp_lambert.bijectors.tail import LambertWHeavyTail
from tfp_lambert.distributions.bounded import BoundedLambertW
from tfp_lambert.distributions.counts import LambertCounts
from tfp_lambert.distributions.skew import SkewLambertW, SkewLambertWNormal
from tfp_lambert.distributions.tail import TailLambertW, TailLambertWNormal
from tfp_lambert.estimation.result import ConvergenceWarning, FitResult, PoorFitWarning
from tfp_lambert.export.loading import SavedFit, load_fit
from tfp_lambert.fitting import fit, regress
from tfp_lambert.network.result import NetworkResult
from tfp_lambert.regression.loss import LambertWLoss
from tfp_lambert.regression.metric import LambertWCoverage, LambertWMetric
from tfp_lambert.regression.output import LambertWOutput
from tfp_lambert.regression.quantiles import LambertWQuantiles
from tfp_lambert.special import lambertw, lambertw_extended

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
