"""Chooses the keys of a corpus: its frequent words, its phrases, and any that are known already."""

import logging

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.config.counting import CountOptions
from trainer.counting.counts import Keys
from trainer.counting.text import pairs, trie
from trainer.errors import InputError
from trainer.reading.tokens import phrases_among

logger = logging.getLogger(__name__)


def choose_words(totals: pa.Table, options: CountOptions, known: Keys | None) -> pa.Table:
    """The `word` and `count` of those that are frequent enough here, and of the `known` keys."""
    is_kept = pc.greater_equal(totals["count"], options.min_count)
    if known is None:
        if not pc.any(is_kept).as_py():
            raise InputError(
                f"No word occurs --min-count {options.min_count} times: the highest count is "
                f"{pc.max(totals['count']).as_py()}. Lower --min-count, or give more text."
            )
        return by_count(totals.filter(is_kept))[: options.max_vocab]
    absent = word_table(known.keys, np.zeros(len(known)))
    is_kept = pc.or_(is_kept, pc.is_in(totals["word"], absent["word"].combine_chunks()))
    return by_count(summed([totals.filter(is_kept), absent]))


def with_known(chosen: pa.Table, options: CountOptions, known: Keys | None) -> pa.Table:
    """Add the counts of the `known` keys. Those stay even beyond `--max-vocab`."""
    if known is None:
        return chosen[: options.max_vocab]
    earlier = word_table(known.keys, known.frequencies)
    total = by_count(summed([chosen, earlier]))
    is_frequent = np.arange(len(total)) < (options.max_vocab or len(total))
    return total.filter(pc.or_(pc.is_in(total["word"], earlier["word"].chunk(0)), is_frequent))


def for_counting(
    chosen: pa.Table, subsample: float, tokens: float, has_phrases: bool
) -> pairs.Vocabulary:
    words = chosen["word"].combine_chunks()
    keep = np.sqrt(subsample * tokens / chosen["count"].to_numpy()) if subsample else None
    runs = phrases_among(words.to_pylist()) if has_phrases else {}
    return pairs.Vocabulary(words, keep, trie.Phrases.of(runs, len(words)) if runs else None)


def summed(tables: list[pa.Table]) -> pa.Table:
    """Each word's total count."""
    table = pa.concat_tables(tables).group_by("word", use_threads=False)
    return table.aggregate([("count", "sum")]).rename_columns(["word", "count"])


def word_table(words: list[str], counts: np.ndarray) -> pa.Table:
    """A table of `word` and `count`."""
    return pa.table({"word": pa.array(words, pa.string()), "count": counts.astype(np.int64)})


def by_count(table: pa.Table) -> pa.Table:
    """By falling count. Words win a tie, so that `--max-vocab` keeps those of a kept phrase."""
    ranked = table.append_column("spaced", pc.match_substring(table["word"], " "))
    order = [("count", "descending"), ("spaced", "ascending"), ("word", "ascending")]
    return ranked.sort_by(order).drop_columns("spaced")
