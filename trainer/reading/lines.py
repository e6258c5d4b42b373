"""Reads a text file by whole lines, none of which may fill the memory."""

import bisect
import contextlib
import io
import itertools
from collections.abc import Iterator
from typing import TextIO

from trainer.errors import InputError
from trainer.reading.files import open_text, suffix_of
from trainer.store import PathLike

LONGEST_LINE = 1 << 25
_CHUNK_CHARACTERS = 1 << 23
_SAMPLE_CHARACTERS = 1 << 16
_SAMPLE_LINES = 40


def count_lines(text: str) -> int:
    count = text.count("\n") + (text[-1:] not in "\r\n")
    return count + text.count("\r") - text.count("\r\n") if "\r" in text else count


def split_lines(text: str) -> TextIO:
    """Unlike `str.splitlines`, this breaks at no form feed or Unicode separator."""
    return io.StringIO(text, newline="")


class TextFile:
    """A file that can be read several times. Lines keep their ends."""

    def __init__(self, path: PathLike, encoding: str) -> None:
        self.name, self.suffix, self._encoding = str(path), suffix_of(path), encoding

    def where(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def chunks(self, skipped_lines: int = 0) -> Iterator[str]:
        """Many lines at a time."""
        with self._open() as stream:
            for _ in range(skipped_lines):
                self._rest_of_line(stream)
            while chunk := stream.read(_CHUNK_CHARACTERS):
                yield chunk + self._rest_of_line(stream)

    def lines(self, skipped_lines: int = 0) -> Iterator[str]:
        return itertools.chain.from_iterable(map(split_lines, self.chunks(skipped_lines)))

    def sample(self) -> list[str]:
        """Enough of the first lines to show the layout."""
        with self._open() as stream:
            text = stream.read(_SAMPLE_CHARACTERS) + self._rest_of_line(stream)
            for _ in range(_SAMPLE_LINES):
                if len(text) < LONGEST_LINE // 4:
                    text += self._rest_of_line(stream)
        return list(split_lines(text))

    def _open(self) -> contextlib.AbstractContextManager[TextIO]:
        return open_text(self.name, self._encoding)

    def _rest_of_line(self, stream: TextIO) -> str:
        line = stream.readline(LONGEST_LINE + 1)
        if len(line) > LONGEST_LINE:
            raise InputError(
                f"{self.name} has a line of more than {LONGEST_LINE:,} characters, which is the "
                "limit. Put each record on a line of its own."
            )
        return line


class JoinedFiles(TextFile):
    """Small files in memory, read as one. A message still names the file and its own line."""

    def __init__(self, path: str) -> None:
        super().__init__(path, "utf-8")
        self.size = 0
        self._texts: list[str] = []
        self._origins: list[tuple[str, int]] = []
        self._starts = [1]

    def add(self, path: str, text: str, first_line: int) -> None:
        if text:
            self._texts.append(text if text.endswith("\n") else text + "\n")
            self._origins.append((path, first_line))
            self._starts.append(self._starts[-1] + count_lines(text))
            self.size += len(text)

    def where(self, line: int) -> str:
        index = bisect.bisect(self._starts, line, hi=len(self._origins)) - 1
        path, first_line = self._origins[index]
        return f"{path}, line {line - self._starts[index] + first_line}"

    def _open(self) -> TextIO:
        return io.TextIOWrapper(io.BytesIO("".join(self._texts).encode()), "utf-8", newline="")
