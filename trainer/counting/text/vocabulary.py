"""Chooses the keys of a corpus: its frequent words, and any that are known already.

Keys travel as Arrow tables with the columns `word` and `count`.
"""

import logging

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.config.counting import CountOptions
from trainer.counting.counts import Keys
from trainer.counting.text.pairs import Vocabulary
from trainer.errors import InputError

logger = logging.getLogger(__name__)


def choose_words(totals: pa.Table, options: CountOptions, known: Keys | None) -> pa.Table:
    """The words that are frequent enough, and all `known` keys, by falling count.

    Args:
        totals: every word of this text, and in an update the rare ones of the earlier text.
        known: in an update, the keys of the earlier counts. Their counts are not added yet.
    """
    is_frequent = pc.greater_equal(totals["count"], options.min_count)
    if known is None:
        if not pc.any(is_frequent).as_py():
            raise InputError(
                f"No word occurs --min-count {options.min_count} times: the highest count is "
                f"{pc.max(totals['count']).as_py()}. Lower --min-count, or give more text."
            )
        return by_count(totals.filter(is_frequent))[: options.max_vocab]
    known_at_zero = word_table(known.keys, np.zeros(len(known)))
    is_known = pc.is_in(totals["word"], known_at_zero["word"].combine_chunks())
    kept = totals.filter(pc.or_(is_frequent, is_known))
    return by_count(summed([kept, known_at_zero]))


def with_known(chosen: pa.Table, options: CountOptions, known: Keys | None) -> pa.Table:
    """Adds the counts of the `known` keys, and applies `--max-vocab` to all the others."""
    if known is None:
        return chosen[: options.max_vocab]
    earlier = word_table(known.keys, known.frequencies)
    total = by_count(summed([chosen, earlier]))
    is_known = pc.is_in(total["word"], earlier["word"].chunk(0))
    is_frequent = np.arange(len(total)) < (options.max_vocab or len(total))
    return total.filter(pc.or_(is_known, is_frequent))


def left_over(totals: pa.Table, chosen: pa.Table) -> pa.Table:
    """The words of `totals` that have not been `chosen`, by falling count."""
    is_chosen = pc.is_in(totals["word"], chosen["word"].combine_chunks())
    return by_count(totals.filter(pc.invert(is_chosen)))


def report_dropped(totals: pa.Table, chosen: pa.Table, options: CountOptions) -> None:
    """Says how much of the text is lost. A large share shows too little text, or a wrong split."""
    kept = totals.filter(pc.is_in(totals["word"], chosen["word"].combine_chunks()))
    tokens = pc.sum(totals["count"]).as_py()
    dropped_share = 1 - pc.sum(kept["count"]).as_py() / tokens
    limits = f"--min-count {options.min_count}"
    if options.max_vocab is not None:
        limits += f" and --max-vocab {options.max_vocab}"
    logger.info(
        f"Read {tokens:,} tokens of {len(totals):,} words. "
        f"{limits} dropped {len(totals) - len(kept):,} words, {dropped_share:.1%} of the tokens."
    )


def for_counting(chosen: pa.Table, subsample: float, tokens: float) -> Vocabulary:
    """The chosen keys, with the probabilities of `--subsample` in a text of so many `tokens`."""
    keep = np.sqrt(subsample * tokens / chosen["count"].to_numpy()) if subsample else None
    return Vocabulary(chosen["word"].combine_chunks(), keep)


def summed(tables: list[pa.Table]) -> pa.Table:
    """Each word's total count."""
    grouped = pa.concat_tables(tables).group_by("word", use_threads=False)
    return grouped.aggregate([("count", "sum")]).rename_columns(["word", "count"])


def word_table(words: list[str], counts: np.ndarray) -> pa.Table:
    """A table of `word` and `count`."""
    return pa.table({"word": pa.array(words, pa.string()), "count": counts.astype(np.int64)})


def by_count(table: pa.Table) -> pa.Table:
    """By falling count. Words win a tie, so that `--max-vocab` keeps those of a kept phrase."""
    ranked = table.append_column("spaced", pc.match_substring(table["word"], " "))
    order = [("count", "descending"), ("spaced", "ascending"), ("word", "ascending")]
    return ranked.sort_by(order).drop_columns("spaced")
