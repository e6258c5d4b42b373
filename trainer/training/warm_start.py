"""Starts a model from an earlier one."""

from trainer.counting.counts import StrPath
from trainer.training.model import MatrixFactorization


def warm_start(model: MatrixFactorization, path: StrPath) -> None:
    raise NotImplementedError
