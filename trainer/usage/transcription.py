"""The step of counting that keeps the order of a corpus's words beside its counts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from trainer.config import Config
from trainer.counting.text.steps import Corpus, CountingStep, CountPairs
from trainer.errors import InputError
from trainer.reading.text.tokens import WordRules
from trainer.usage.options import UseOptions
from trainer.usage.origins import OriginReader, Origins
from trainer.usage.period_counts import count_periods
from trainer.usage.token_file import write_tokens
from trainer.usage.transcript import Calendar


class KeepText(CountingStep):
    """Stores the `Transcript`, and the counts of each period if there are periods."""

    def __init__(self, config: Config) -> None:
        self._counting = config.counting
        self._options = config[UseOptions]
        self._reader: OriginReader | None = None
        self._origins: Origins | None = None
        if self._options.periods is not None or self._options.document is not None:
            self._reader = OriginReader(self._options, config.table, config[WordRules])

    def read(self, sources: list[Any]) -> Iterator[str] | None:
        if self._reader is None:
            return None
        options = self._counting
        if options.text_column is not None:
            return self._reader.read_column(sources, options.text_column, options.encoding)
        return self._reader.read_text(sources, options.encoding, options.input == "text")

    def check_token_lists(self) -> None:
        if self._reader:
            name = "document" if self._options.periods is None else "periods"
            raise InputError(f"{name} does not apply to lists of tokens. Give files or a frame.")

    def after_reading(self) -> None:
        if self._reader:
            self._origins = self._reader.finish()

    def write(
        self, corpus: Corpus, count_pairs: CountPairs, folder: Path
    ) -> tuple[Config, list[int]]:
        line_lengths = write_tokens(corpus, folder / "tokens.npy")
        origins = self._origins_of_lines(len(line_lengths))
        np.save(folder / "documents.npy", origins.documents)
        np.save(folder / "periods.npy", origins.periods)
        if not origins.calendar.period_names:
            return Config(), []
        calendar, shards = count_periods(corpus, origins, line_lengths, count_pairs, folder)
        return Config.of(calendar), shards

    def _origins_of_lines(self, lines: int) -> Origins:
        """For so many lines, the last of which is the empty one after the final break."""
        if self._origins is None:
            documents = np.arange(lines, dtype=np.int32)
            return Origins(Calendar(), documents, np.zeros_like(documents))
        documents = np.append(self._origins.documents, np.int32(0))
        assert len(documents) == lines, "the reader and the tokenizer disagree on lines"
        return self._origins._replace(documents=documents)
