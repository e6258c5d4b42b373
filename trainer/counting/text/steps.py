"""How a feature takes part in the counting of a text."""

import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from trainer.config import Config
from trainer.counting.counts import Keys
from trainer.counting.text.pairs import Vocabulary
from trainer.counting.workers import Workers

CountPairs = Callable[[str, list[int], Path], int]
"""Counts stored pieces into the shards of one matrix: see `matrix.PairCounter.count`."""


@dataclasses.dataclass(frozen=True)
class Corpus:
    """A text that has been tokenized and stored in pieces.

    Attributes:
        folder: where the pieces are: see `words.Piece`.
        sizes: each piece's number of tokens.
        tasks: runs of pieces that fit in a worker's memory.
        words: the keys that are kept so far.
    """

    folder: str
    sizes: list[int]
    tasks: list[range]
    words: Vocabulary

    def tokens(self, pieces: range) -> int:
        """The number of tokens in a run of pieces."""
        return sum(self.sizes[pieces.start : pieces.stop])


class CountingStep:
    """One feature's part in counting one text. The methods stand in the order of their calls."""

    def read(self, sources: list[Any]) -> Iterator[str] | None:
        """The pieces of text in some files or frames, if it reads them in the core's place."""
        return None

    def check_token_lists(self) -> None:
        """Called in place of `read` for lists of tokens. Raises `InputError` if it needs files."""

    def after_reading(self) -> None:
        """Called once all the text has been read."""

    def add_keys(
        self, chosen: pa.Table, corpus: Corpus, known: Keys | None, workers: Workers
    ) -> pa.Table:
        """The `word` and `count` of the `chosen` keys, and of any that it adds.

        Args:
            known: in an update, the keys of the earlier counts.
        """
        return chosen

    def prepare(self, vocabulary: Vocabulary) -> Vocabulary:
        """The final vocabulary, with whatever it takes to find the added keys in the text."""
        return vocabulary

    def write(
        self, corpus: Corpus, count_pairs: CountPairs, folder: Path
    ) -> tuple[Config, list[int]]:
        """Adds its files to the counts' `folder`.

        Returns:
            What it adds to the counts' config, and the number of shards of each further matrix.
        """
        return Config(), []
