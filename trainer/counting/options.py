"""Options of the counting stage."""

import dataclasses
import os
import re
from collections.abc import Iterable

from trainer.errors import InputError
from trainer.options import Options, option

TEXT_MIN_COUNT = 5
SMALLEST_MEMORY = 2**30
FILES = "files"


@dataclasses.dataclass(frozen=True)
class CountOptions(Options):
    """What is read, and which of its keys are kept."""

    input: str | None = option(
        None,
        "what INPUT is (default: by its suffix); a line of lists is a row and its columns, and a "
        "line of baskets is only columns",
        choices=("text", "pairs", "matrix", "glove", "lists", "baskets"),
    )
    text_column: str | None = option(
        None, "the text is this column of a CSV, TSV, Parquet, Excel or JSON Lines file"
    )
    encoding: str = option("utf-8", "the input's text encoding")
    min_count: int | None = option(
        None,
        f"drop rarer words (default: {TEXT_MIN_COUNT}), or a table's rows and columns with fewer "
        "filled cells (default: none)",
        minimum=0,
    )
    max_vocab: int | None = option(
        None, "keep only the most frequent words, rows and columns", minimum=1
    )

    def __post_init__(self) -> None:
        if isinstance(self.text_column, int):
            object.__setattr__(self, "text_column", str(self.text_column))
        super().__post_init__()
        if self.text_column is not None and self.input not in (None, "text"):
            raise InputError(f"--text-column reads text, not {self.input}. Leave out --input.")


@dataclasses.dataclass(frozen=True)
class TextOptions(Options):
    """How text becomes co-occurrence counts."""

    window: int = option(10, "context words on each side", minimum=1, maximum=1000)
    weighting: str = option(
        "harmonic", "weigh a context word by 1/distance, or by 1", choices=("harmonic", "flat")
    )
    subsample: float = option(
        0.0,
        "keep a word of relative frequency f with probability sqrt(X / f); 0 keeps all",
        minimum=0,
        maximum=1,
    )
    tokenizer: str = option(
        "words",
        "take runs of letters and digits, or whatever stands between spaces",
        choices=("words", "whitespace"),
    )
    keep_case: bool = option(False, "do not lower-case the text")
    phrases: bool = option(False, "also give vectors to collocations of two to four words")


@dataclasses.dataclass(frozen=True)
class UseOptions(Options):
    """What is learned from each use of a word, and so makes the counts keep their text."""

    periods: str | None = option(
        None,
        "give each word a vector in each period: by this column's values, or one for each INPUT",
        metavar="COLUMN|files",
    )
    cuts: str | None = option(
        None, "the numbers or dates of that column at which a new period starts", metavar="A,B,..."
    )
    document: str | None = option(
        None,
        "what tells independent texts apart (default: each line or row is one)",
        metavar="COLUMN|files",
    )
    senses: int | None = option(None, "find up to N senses of each word", minimum=2, maximum=10)

    def __post_init__(self) -> None:
        if self.cuts is not None and not isinstance(self.cuts, str):
            cuts = self.cuts if isinstance(self.cuts, Iterable) else [self.cuts]
            object.__setattr__(self, "cuts", ",".join(map(str, cuts)))
        for name in ("periods", "document"):
            if isinstance(getattr(self, name), int):
                object.__setattr__(self, name, str(getattr(self, name)))
        super().__post_init__()
        if self.cuts is not None and self.periods in (None, FILES):
            raise InputError("--cuts divides a column of numbers or dates. Name it with --periods.")
        if self.document is not None and not self.keeps_text:
            raise InputError("--document applies to --periods and --senses. Leave it out.")

    @property
    def keeps_text(self) -> bool:
        return self.periods is not None or self.senses is not None


@dataclasses.dataclass(frozen=True)
class ResourceOptions(Options):
    """Where the work runs. None of these changes the counts."""

    threads: int | None = option(None, "cores to use (default: all)", minimum=1)
    memory: str = option("2G", "cap on the memory that counting text uses", metavar="SIZE")
    scheduler: str | None = option(None, "count text on this Dask cluster", metavar="ADDRESS")
    scratch: str | None = option(
        None,
        "folder for temporary files, which every Dask worker must reach (default: TMPDIR)",
        metavar="DIR",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.memory_bytes < SMALLEST_MEMORY:
            raise InputError(f"--memory must be at least 1G, not {self.memory}.")

    @property
    def memory_bytes(self) -> int:
        size = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT]?)(?:I?B)?", str(self.memory).upper())
        if not size:
            raise InputError(f"--memory must be a size such as 1500M or 4G, not {self.memory!r}.")
        return int(float(size[1]) * 1024 ** " KMGT".index(size[2] or " "))

    @property
    def cores(self) -> int:
        if self.threads:
            return self.threads
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
