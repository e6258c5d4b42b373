"""The peer: implicit's alternating least squares, on all cores."""

import dataclasses
import time

import numpy as np
import scipy.sparse
import threadpoolctl
from implicit.cpu.als import AlternatingLeastSquares
from implicit.nearest_neighbours import bm25_weight

from benchmarks.tables.ndcg import TOP

WEIGHTINGS = {
    "counts": lambda counts: counts,
    "log": lambda counts: counts.log1p(),
    "binary": lambda counts: counts.sign(),
    "bm25": lambda counts: bm25_weight(counts.T, K1=100, B=0.8).T,  # as in implicit's tutorial
}


@dataclasses.dataclass(frozen=True)
class Settings:
    """The defaults are implicit's."""

    weighting: str = "counts"
    regularization: float = 0.01
    alpha: float = 1.0
    iterations: int = 15

    def __str__(self) -> str:
        return ", ".join(f"{name} {value}" for name, value in dataclasses.asdict(self).items())


def recommend(
    counts: scipy.sparse.csr_array, rows: np.ndarray, dim: int, settings: Settings
) -> tuple[np.ndarray, float]:
    """The best unseen columns for `rows`, and the seconds of `fit` alone."""
    weighted = scipy.sparse.csr_matrix(WEIGHTINGS[settings.weighting](counts), dtype=np.float32)
    with threadpoolctl.threadpool_limits(1, "blas"):  # implicit asks for this, and has threads
        model = AlternatingLeastSquares(
            dim,
            settings.regularization,
            settings.alpha,
            iterations=settings.iterations,
            random_state=0,
        )
        started = time.perf_counter()
        model.fit(weighted, show_progress=False)
        seconds = time.perf_counter() - started
        return model.recommend(rows, weighted[rows], TOP)[0], seconds
