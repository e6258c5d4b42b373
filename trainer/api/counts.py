"""Counts that can make their own dataset."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec

from trainer.counting import counts, tables
from trainer.counting.text import corpus as text

P = ParamSpec("P")


class Counts(counts.Counts):
    __doc__ = counts.Counts.__doc__

    def dataset(self, **options: Any) -> Any:
        """One epoch of shards for `model.fit`. Takes `mode` and `block_size`."""
        from trainer.counting.shards.dataset import make_dataset

        return make_dataset(self, **options)


def _public(make: Callable[P, counts.Counts]) -> Callable[P, Counts]:
    @functools.wraps(make)
    def public(*arguments: P.args, **options: P.kwargs) -> Counts:
        return Counts(**vars(make(*arguments, **options)))

    return public


count_text, count_tokens = _public(text.count_text), _public(text.count_tokens)
count_table, load_counts = _public(tables.count_table), _public(counts.load_counts)
