"""Reads a text file by whole lines, none of which may fill the memory."""

import bisect
import contextlib
import functools
import io
import itertools
from collections.abc import Iterator
from typing import TextIO

import numpy as np

from trainer.errors import InputError
from trainer.reading.sources.files import open_text
from trainer.store import PathLike

LONGEST_LINE = 1 << 25
"""In characters. It also bounds a field, a row of several lines and a JSON record."""

_CHUNK_CHARACTERS = 1 << 22
# A sample has at least this many characters, and this many lines unless they are very long.
_SAMPLE_CHARACTERS = 1 << 16
_SAMPLE_LINES = 40


def count_lines(text: str) -> int:
    """Returns the number of lines, which may end in LF, CRLF or CR; the last one in nothing."""
    data = np.frombuffer(text.encode(errors="replace"), np.uint8)
    count = int(np.count_nonzero(data == ord("\n")))  # thrice as quick as `str.count`
    if "\r" in text:
        count += text.count("\r") - text.count("\r\n")
    return count + (text[-1:] not in "\r\n")


def split_lines(text: str) -> TextIO:
    """Iterates over lines. Unlike `str.splitlines`, it breaks at no form feed or Unicode mark."""
    return io.StringIO(text, newline="")


def check_length(length: int, where: str, what: str) -> None:
    """Refuses `what`, such as "a line", if it is longer than `LONGEST_LINE`."""
    if length > LONGEST_LINE:
        raise InputError(
            f"{where}: {what} of more than {LONGEST_LINE:,} characters is past the limit. "
            "Split it into shorter ones."
        )


class Origins:
    """Says where the records of a table stand, when files or sheets are numbered on as one.

    Attributes:
        starts: the number of each part's first record.
    """

    def __init__(self, name: str, unit: str) -> None:
        self.starts = [1]
        self._parts = [(name, 0)]
        self.unit = unit

    def add(self, name: str, start: int) -> None:
        """Adds a part whose first record has the number `start`."""
        self.starts.append(start)
        self._parts.append((name, start - 1))

    def where(self, number: int) -> str:
        """Names a record for a message, as in `plays.csv, line 7`."""
        name, offset = self._parts[bisect.bisect(self.starts, number, lo=1) - 1]
        return f"{name}, {self.unit} {number - offset}"


class TextFile:
    """A file that can be read several times. Lines keep their ends."""

    def __init__(self, path: PathLike, encoding: str) -> None:
        self.name = str(path)
        self.origins = Origins(self.name, "line")
        self._encoding = encoding

    def open(self) -> contextlib.AbstractContextManager[TextIO]:
        """Opens it at its start."""
        return open_text(self.name, self._encoding)

    def chunks(self, skipped_lines: int = 0, size: int | None = None) -> Iterator[str]:
        """Yields about `size` characters of whole lines at a time, after some skipped lines."""
        size = min(size or _CHUNK_CHARACTERS, LONGEST_LINE)
        line_count, is_last = skipped_lines, False
        with self.open() as stream:
            for _ in range(skipped_lines):
                stream.readline()
            while not is_last and (chunk := stream.read(size)):
                is_last = len(chunk) < size  # an HTTP stream warns if it is read past its end
                last_start = max(chunk.rfind("\n"), chunk.rfind("\r")) + 1
                chunk += "" if is_last else stream.readline(LONGEST_LINE + 2)
                line_count += count_lines(chunk)
                last_length = len(chunk[last_start:].rstrip("\r\n"))
                check_length(last_length, f"{self.name}, line {line_count}", "a line")
                yield chunk.replace("\ufeff", "")  # joined files each bring a byte-order mark

    def lines(self) -> Iterator[str]:
        """Yields every line."""
        return itertools.chain.from_iterable(map(split_lines, self.chunks()))

    @functools.cached_property
    def sample(self) -> list[str]:
        """Enough of the first lines to show the layout."""
        lines: list[str] = []
        for chunk in self.chunks(size=_SAMPLE_CHARACTERS):
            lines += split_lines(chunk)
            if len(lines) > _SAMPLE_LINES or sum(map(len, lines)) > LONGEST_LINE // 4:
                break
        return lines
