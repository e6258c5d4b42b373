"""Refuses, before any counting, a job that would fail after it."""

from typing import Any

from trainer.counting.kinds import Kind
from trainer.counting.sources import check_uses, input_kind
from trainer.fit.checks import check_earlier, check_options
from trainer.fit.distribute.cluster import warn_of_ignored_cluster
from trainer.fit.options import RunOptions
from trainer.model.factorization import Factorization

_KINDS = {"text": Kind.TEXT, "glove": Kind.TEXT, "table": Kind.COUNTS}


def check_job(
    source: Any, real: bool, earlier: Factorization | None, options: dict[str, Any]
) -> None:
    """Stored counts need no counting, and say their kind only when they have been opened."""
    if kind := _KINDS.get(input_kind(source, options)):
        check_uses(kind is Kind.TEXT, options)
        check_options(Kind.REAL if real else kind, options, counted_with=options)
        if earlier:
            check_earlier(earlier, options)
    strategy = options.get("strategy", RunOptions.strategy)
    warn_of_ignored_cluster(strategy)
    if strategy == "tpu":
        from trainer.fit.distribute.strategies import make_strategy

        make_strategy(strategy)
