"""The two rules that score a candidate for "a is to b as c is to ?" (Levy and Goldberg, 2014)."""

import numpy as np

from trainer.errors import InputError

METHODS = ("3cosadd", "3cosmul")


def checked_method(method: str) -> str:
    """The method's name in lower case."""
    if method.lower() not in METHODS:
        raise InputError(f"--method must be one of {', '.join(METHODS)}, not {method!r}.")
    return method.lower()


def terms(cosines: np.ndarray, method: str) -> np.ndarray:
    """Terms `t` such that the best candidate has the highest `t[b] - t[a] + t[c]`.

    3CosMul multiplies cosines moved to [0, 1], so its terms are their logarithms. The small
    constant is gensim's.
    """
    if method == "3cosadd":
        return cosines
    return np.log(np.maximum(cosines + 1, 0) / 2 + 1e-6)
