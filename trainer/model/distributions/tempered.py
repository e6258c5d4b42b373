"""The density of `asinh(scale T)`, where `T` is Student's t, for arrays and tensors."""

import math
from typing import Any

from trainer.model import ops


def tempered_log_density(z: Any, scale: Any, df: Any) -> Any:
    """It is written in `exp(-2 |z|)`, as the `sinh` and `cosh` of an outlier would overflow."""
    size = abs(z)
    decay = ops.exp(-2 * size)
    log_cosh = size + ops.log1p(decay) - math.log(2)
    # This is `1 + t² / df` times `decay`, where `t = sinh(z) / scale`.
    kernel = decay + (ops.expm1(-2 * size) / (2 * scale)) ** 2 / df
    log_normalizer = ops.lgamma(df / 2) - ops.lgamma((df + 1) / 2) + ops.log(df * math.pi) / 2
    return log_cosh - (df + 1) / 2 * (ops.log(kernel) + 2 * size) - ops.log(scale) - log_normalizer
