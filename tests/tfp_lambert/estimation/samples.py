"""Samples from each kind, drawn without the package."""

import numpy as np
from scipy import special

SHAPES = {"s": [0.1], "h": [0.15], "hh": [0.05, 0.25]}


def bend(kind, z, shape=None):
    """The base's values `z`, with a `loc` of 1 and a `scale` of 2."""
    shape = shape or SHAPES[kind]
    if kind == "s":
        (gamma,) = shape
        w = np.maximum(gamma * z, special.lambertw(-0.9 / np.e).real)
        return 1 + 2 * np.exp(w) * (w + (1 + w) * (gamma * z - w)) / gamma
    return 1 + 2 * z * np.exp(np.where(z > 0, shape[-1], shape[0]) * z**2 / 2)


def draw(kind, size, seed=0, df=None, shape=None):
    random = np.random.default_rng(seed)
    return bend(kind, random.standard_t(df, size) if df else random.normal(size=size), shape)


def even(kind, size):
    """Evenly spaced quantiles, in which chance makes no tail heavier than the other."""
    return bend(kind, special.ndtri((np.arange(size) + 0.5) / size))


def values(mapping):
    return np.array(list(mapping.values()))
