"""Links: the scales on which a bounded value can follow a Lambert W distribution."""

import math
from typing import Any, NamedTuple

from tfp_lambert.formulas import ARRAY_OPS, Ops

LINKS = ("identity", "log", "logit")


class Link(NamedTuple):
    """An increasing map from the values between `low` and `high` to the real line.

    With no finite end it is the identity, with `low` it is `log(y - low)`, and with both it is
    `log((y - low) / (high - y))`. The methods take arrays or, with `TENSOR_OPS`, tensors.
    """

    name: str = "identity"
    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def named(cls, name: str, low: float, high: float) -> "Link":
        """The link for values from `low` to `high`. Raises a ValueError if it cannot apply."""
        if name == "identity":
            return cls()
        if name == "log":
            return cls(name, 0.0)
        if name != "logit":
            raise ValueError(f"`link` must be one of {', '.join(LINKS)}, not {name!r}.")
        if math.isinf(high - low):
            raise ValueError("The logit link needs a lower and an upper bound.")
        return cls(name, low, high)

    def forward(self, y: Any, ops: Ops = ARRAY_OPS) -> Any:
        """The linked value. It is infinite at an end, and beyond it."""
        if self.name == "identity":
            return y
        linked = ops.log(ops.maximum(y - self.low, 0.0))
        if self.name == "log":
            return linked
        return linked - ops.log(ops.maximum(self.high - y, 0.0))

    def inverse(self, x: Any, ops: Ops = ARRAY_OPS) -> Any:
        """The value whose linked value is `x`."""
        if self.name == "identity":
            return x
        if self.name == "log":
            return self.low + ops.exp(x)
        return self.low + (self.high - self.low) / (1.0 + ops.exp(-x))

    def log_derivative(self, y: Any, ops: Ops = ARRAY_OPS) -> Any:
        """The logarithm of the derivative of `forward`, for `y` between the ends."""
        if self.name == "identity":
            return 0.0 * y
        if self.name == "log":
            return -ops.log(y - self.low)
        return math.log(self.high - self.low) - ops.log(y - self.low) - ops.log(self.high - y)


def body_edges(
    low: float, high: float, has_low_mass: bool, has_high_mass: bool, is_count: bool
) -> tuple[float, float]:
    """Where the continuous part of a distribution is cut.

    A count stands for the values that round to it, and a count with a point mass is left out.
    """
    if not is_count:
        return low, high
    return low + (0.5 if has_low_mass else -0.5), high + (-0.5 if has_high_mass else 0.5)
