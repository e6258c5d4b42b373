"""The rankers that a model has, and which of them a request is for."""

from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.recommend.horizon import HorizonRanker
from trainer.recommend.ranker import Ranker


def rankers_of(model: Factorization) -> list[Ranker]:
    """All the model's rankers, with that of the horizon first."""
    return [HorizonRanker(model)]


def choose(model: Factorization, rankers: list[Ranker], next: bool) -> Ranker:
    """The one of `rankers_of(model)` that answers a request with or without `--next`."""
    if next:
        raise InputError(
            f"{model.label} knows no order of events. Train with --time, or leave out --next."
        )
    return rankers[0]
