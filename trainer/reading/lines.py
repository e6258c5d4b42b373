"""Reads a text file by whole lines, none of which may fill the memory."""

import bisect
import contextlib
import io
import itertools
from collections.abc import Iterator
from typing import TextIO

import numpy as np

from trainer.errors import InputError
from trainer.reading.files import open_text, suffix_of
from trainer.store import PathLike

LONGEST_LINE = 1 << 25
_CHUNK_CHARACTERS = 1 << 23
# A sample is this many characters, and then this many more lines, in case the lines are long.
_SAMPLE_CHARACTERS = 1 << 16
_SAMPLE_EXTRA_LINES = 40


def count_lines(text: str) -> int:
    """Returns the number of lines, which may end in LF, CRLF or CR; the last one in nothing."""
    count = text.count("\n")
    if "\r" in text:
        count += text.count("\r") - text.count("\r\n")
    if text and not text.endswith(("\r", "\n")):
        count += 1
    return count


def split_lines(text: str) -> TextIO:
    """Iterates over lines. Unlike `str.splitlines`, it breaks at no form feed or Unicode mark."""
    return io.StringIO(text, newline="")


def whole_lines(stream: TextIO, name: str, longest: int) -> Iterator[str]:
    """Yields many whole lines at a time, and refuses one of more than `longest` characters."""
    size = min(_CHUNK_CHARACTERS, longest)
    line_number = 1
    while chunk := stream.read(size):
        if len(chunk) < size:  # an HTTP stream warns if it is read past its end
            yield chunk
            return
        last_line_start = max(chunk.rfind("\n"), chunk.rfind("\r")) + 1
        chunk += stream.readline(longest + 2)
        line_number += count_lines(chunk)
        if len(chunk[last_line_start:].rstrip("\r\n")) > longest:
            raise InputError(
                f"{name}, line {line_number - 1}: a line of more than {longest:,} characters is "
                "past the limit. Split it into shorter ones."
            )
        yield chunk


class TextFile:
    """A file that can be read several times. Lines keep their ends.

    No method goes on reading once it has met the end, which an HTTP stream would warn of.

    Attributes:
        name: its path or URL.
        suffix: as `suffix_of` gives it.
    """

    def __init__(self, path: PathLike, encoding: str) -> None:
        self.name = str(path)
        self.suffix = suffix_of(path)
        self._encoding = encoding

    def where(self, line: int) -> str:
        """Names a line for a message."""
        return f"{self.name}, line {line}"

    def chunks(self, skipped_lines: int = 0) -> Iterator[str]:
        """Yields many whole lines at a time, after the first `skipped_lines`."""
        with self._open() as stream:
            for _ in range(skipped_lines):
                if not self._rest_of_line(stream):
                    return
            while chunk := stream.read(_CHUNK_CHARACTERS):
                if len(chunk) < _CHUNK_CHARACTERS:
                    yield chunk
                    return
                yield chunk + self._rest_of_line(stream)

    def lines(self, skipped_lines: int = 0) -> Iterator[str]:
        """Yields the lines after the first `skipped_lines`."""
        return itertools.chain.from_iterable(map(split_lines, self.chunks(skipped_lines)))

    def sample(self) -> list[str]:
        """Returns enough of the first lines to show the layout."""
        with self._open() as stream:
            text = stream.read(_SAMPLE_CHARACTERS)
            for _ in range(1 + _SAMPLE_EXTRA_LINES):
                line = self._rest_of_line(stream)
                text += line
                if not line or len(text) >= LONGEST_LINE // 4:
                    break
        return list(split_lines(text))

    def _open(self) -> contextlib.AbstractContextManager[TextIO]:
        return open_text(self.name, self._encoding)

    def file_numbers(self, lines: np.ndarray) -> np.ndarray:
        """Returns the file that each of these lines is from, counted from 0."""
        return np.zeros(len(lines), np.int32)

    def _rest_of_line(self, stream: TextIO) -> str:
        line = stream.readline(LONGEST_LINE + 1)
        if len(line) > LONGEST_LINE:
            raise InputError(
                f"{self.name} has a line of more than {LONGEST_LINE:,} characters, which is the "
                "limit. Put each record on a line of its own."
            )
        return line


class JoinedFiles(TextFile):
    """Small files in memory, read as one. A message still names the file and its own line.

    Attributes:
        size: the number of characters so far.
    """

    def __init__(self, first_path: str) -> None:
        super().__init__(first_path, "utf-8")
        self.size = 0
        self._texts: list[str] = []
        # For each text: its file and its first line there, and its first line among all.
        self._origins: list[tuple[str, int]] = []
        self._starts = [1]

    def add(self, path: str, text: str, first_line: int) -> None:
        """Appends a file's text, which begins at its line `first_line`."""
        if not text:
            return
        self._texts.append(text if text.endswith("\n") else text + "\n")
        self._origins.append((path, first_line))
        self._starts.append(self._starts[-1] + count_lines(text))
        self.size += len(text)

    def where(self, line: int) -> str:
        index = bisect.bisect(self._starts, line, hi=len(self._origins)) - 1
        path, first_line = self._origins[index]
        return f"{path}, line {line - self._starts[index] + first_line}"

    def file_numbers(self, lines: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._starts[1:-1], lines, side="right").astype(np.int32)

    def _open(self) -> TextIO:
        content = "".join(self._texts).encode()
        return io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
