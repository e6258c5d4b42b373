"""The words that are too rare to be keys. Counts keep them, so that more text can make them keys.

Their ids go on from those of the keys, so their pairs are further rows of the same lower triangle.
A word that becomes a key in an update thus brings along its pairs in the earlier text.
"""

import dataclasses
import itertools
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.config.counting import CountOptions
from trainer.counting.cells import Array
from trainer.counting.counts import Counts, shard_name
from trainer.counting.text.vocabulary import word_table

PREFIX = "rare-"
"""What the names of their files start with."""

# A word's pairs are kept once it has this share of `--min-count`, which bounds what it can lack as
# a key. The pairs of a word that occurs once are never kept: they would spell out its sentence.
_PAIRED_SHARE = 0.1
_LEAST_PAIRED = 2

_LETTERS = f"{PREFIX}letters.npy"
_STARTS = f"{PREFIX}starts.npy"
_FREQUENCIES = f"{PREFIX}frequencies.npy"


class Omissions(msgspec.Struct, frozen=True):
    """What a text's counts may lack, for their config.

    Attributes:
        lacks_rare_words: they were added to counts that kept no rare words, so a key that came
            later may have occurred more often than they say.
    """

    lacks_rare_words: bool = False


@dataclasses.dataclass(frozen=True)
class RareWords:
    """The rare words of stored counts.

    Attributes:
        words: each `word` with its `count`, by falling count.
        shards: the cells of their rows.
    """

    words: pa.Table
    shards: list[Array]

    @classmethod
    def of(cls, counts: Counts | None) -> Self:
        """Those that the counts keep. There may be none."""
        if counts is None or not counts.has_file(_FREQUENCIES):
            return cls(pa.schema({"word": pa.string(), "count": pa.int64()}).empty_table(), [])
        frequencies = counts.array(_FREQUENCIES)
        starts, letters = (pa.py_buffer(counts.array(name)) for name in (_STARTS, _LETTERS))
        words = pa.StringArray.from_buffers(len(frequencies), starts, letters)
        names = (PREFIX + shard_name(index) for index in itertools.count())
        shards = map(counts.array, itertools.takewhile(counts.has_file, names))
        return cls(pa.table({"word": words, "count": frequencies}), list(shards))


def has_omissions(counts: Counts) -> bool:
    """Whether their text may hold a word more often than the counts say."""
    return counts.config[Omissions].lacks_rare_words or not counts.has_file(_FREQUENCIES)


def frequencies_in(counts: Counts, words: list[str]) -> np.ndarray:
    """`[words]`: how often each occurs by these counts, as a key or as a rare word."""
    keys = word_table(counts.rows.keys, counts.rows.frequencies)
    known = pa.concat_tables([keys, RareWords.of(counts).words])
    positions = pc.index_in(pa.array(words, pa.string()), known["word"].combine_chunks())
    return known["count"].take(positions).fill_null(0).to_numpy()


def write_words(words: pa.Table, folder: Path) -> None:
    """Stores a table of `word` and `count` in the counts' `folder`, as Arrow lays it out."""
    strings = pa.concat_arrays([pa.array([], pa.string()), *words["word"].chunks])
    _, starts_buffer, letters_buffer = strings.buffers()
    starts = np.frombuffer(starts_buffer, np.int32, len(strings) + 1)
    np.save(folder / _STARTS, starts)
    np.save(folder / _LETTERS, np.frombuffer(letters_buffer, np.uint8, starts[-1]))
    np.save(folder / _FREQUENCIES, words["count"].to_numpy())


def paired(words: pa.Table, options: CountOptions) -> pa.Table:
    """The first of the rare `words`, whose pairs are kept. `--max-vocab` bounds them too."""
    least = max(_LEAST_PAIRED, _PAIRED_SHARE * (options.min_count or 0))
    frequent_enough = np.count_nonzero(words["count"].to_numpy() >= least)
    return words[:frequent_enough][: options.max_vocab]
