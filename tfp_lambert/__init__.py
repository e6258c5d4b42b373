"""Lambert W functions, bijectors and distributions for TensorFlow Probability."""

from tfp_lambert.bijectors.skew import LambertWSkew
from tfp_lambert.bijectors.tail import LambertWHeavyTail
from tfp_lambert.distributions.counts import LambertCounts
from tfp_lambert.distributions.skew import SkewLambertW, SkewLambertWNormal
from tfp_lambert.distributions.tail import TailLambertW, TailLambertWNormal
from tfp_lambert.special import lambertw, lambertw_extended

__all__ = [
    "LambertCounts",
    "LambertWHeavyTail",
    "LambertWSkew",
    "SkewLambertW",
    "SkewLambertWNormal",
    "TailLambertW",
    "TailLambertWNormal",
    "lambertw",
    "lambertw_extended",
]
