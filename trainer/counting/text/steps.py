"""How a feature takes part in the counting of a text."""

import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from trainer.config import Config
from trainer.counting.counts import Keys
from trainer.counting.text import pairs
from trainer.counting.text.workers import Workers

CountPairs = Callable[[str, list[int], Path], int]
"""Counts the pieces in a place, which have so many tokens, into a folder. Gives its shards."""


@dataclasses.dataclass(frozen=True)
class Corpus:
    """Stored pieces with so many tokens each, in `tasks` that fit in a worker's memory."""

    folder: str
    sizes: list[int]
    tasks: list[range]
    words: pairs.Vocabulary

    def tokens(self, pieces: range) -> int:
        return sum(self.sizes[pieces.start : pieces.stop])


class CountingStep:
    """One feature's part in counting one text. The methods stand in the order of their calls.

    Attributes:
        adds_phrases: whether `add_keys` adds keys of several words, which are then counted too.
    """

    adds_phrases = False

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

    def write(
        self, corpus: Corpus, count_pairs: CountPairs, folder: Path
    ) -> tuple[Config, list[int]]:
        """Adds its files to the counts' `folder`.

        Returns:
            What it adds to the counts' config, and the number of shards of each further matrix.
        """
        return Config(), []
