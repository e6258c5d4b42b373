"""The rankers that a model has, and which of them a request is for."""

from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.recommend.horizon import HorizonRanker
from trainer.recommend.order.ranker import NextRanker
from trainer.recommend.order.stored import Transitions, is_of_sequences, without_order
from trainer.recommend.ranker import Ranker


def rankers_of(model: Factorization) -> list[Ranker]:
    """All the model's rankers, with the default first. A model of sequences has no horizon."""
    rankers: list[Ranker] = [] if is_of_sequences(model) else [HorizonRanker(model)]
    if model.part(Transitions):
        rankers.append(NextRanker(model))
    return rankers


def choose(model: Factorization, rankers: list[Ranker], next: bool) -> Ranker:
    """The one of `rankers_of(model)` that answers a request with or without `--next`."""
    if not next:
        return rankers[0]
    if isinstance(rankers[-1], NextRanker):
        return rankers[-1]
    if model.config.table.time:
        raise InputError(f"{model.label} is older than --next. Update it, or train it again.")
    raise without_order(model)
