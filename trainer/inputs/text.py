"""Streams text files as pieces of bounded size."""

import codecs
import contextlib
import dataclasses
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from typing import TextIO

import fsspec
import regex

from trainer.errors import InputError
from trainer.inputs.files import refuse_archive
from trainer.inputs.tokens import SPACE_PATTERN
from trainer.storage.systems import locate_file

PIECE_CHARACTERS = 2**22

_LAST_SPACE = regex.compile(SPACE_PATTERN, regex.REVERSE)
_WIKIEXTRACTOR_TAG = re.compile(r"^(?:<doc [^\n]*>|</doc>)[ \t]*$", re.MULTILINE)
_NUMBERS = re.compile(r"(?:[\s,;]*[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?+)++[\s,;]*")
_SEPARATORS = re.compile(r"[\s,;]+")


@dataclasses.dataclass(frozen=True)
class TextFiles:
    """Files, folders, URLs, or `-` for standard input."""

    paths: Sequence[str | os.PathLike[str]]
    encoding: str
    allow_numbers: bool

    def pieces(self) -> Iterator[str]:
        """Yield the text, cut at a line's end if possible and else between two words."""
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise InputError(f"--encoding {self.encoding} is unknown. Try cp1252.") from None
        pending: list[str] = []
        size = 0
        for name in [name for path in self.paths for name in _files_under(os.fspath(path))]:
            for piece in self._pieces_of(name):
                pending.append(piece)
                size += len(piece)
                if size >= PIECE_CHARACTERS // 2:
                    yield "".join(pending)
                    pending, size = [], 0
        if pending:
            yield "".join(pending)

    def _pieces_of(self, name: str) -> Iterator[str]:
        try:
            with self._open(name) as stream:
                text = stream.read(PIECE_CHARACTERS)
                self._check_start(name, text)
                while more := stream.read(PIECE_CHARACTERS):
                    cut = _last_break(name, text)
                    yield _without_markup(text[:cut])
                    text = text[cut:] + more
                yield _without_markup(text) + "\n"
        except UnicodeError as error:
            raise InputError(
                f"{name} is not {self.encoding} text. Name its encoding with --encoding, "
                "such as cp1252 or utf-16."
            ) from error
        except (EOFError, OSError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
            raise InputError(f"{name} cannot be read: {error}") from error

    @contextlib.contextmanager
    def _open(self, name: str) -> Iterator[TextIO]:
        if name == "-":
            stream = io.TextIOWrapper(sys.stdin.buffer, encoding=self.encoding)
            yield stream
            stream.detach()
        else:
            refuse_archive(name)
            system, path = locate_file(name)
            compression = fsspec.utils.infer_compression(path)
            with system.open(path, "rt", compression=compression, encoding=self.encoding) as stream:
                yield stream

    def _check_start(self, name: str, text: str) -> None:
        if "\0" in text:
            raise InputError(f"{name} holds NUL bytes. If it is text, try --encoding utf-16-le.")
        if not self.allow_numbers and _is_numeric_table(text):
            raise InputError(
                f"{name} holds columns of numbers, not text. Say what it is with --input pairs or "
                "--input matrix, or insist with --input text."
            )


def _files_under(path: str) -> list[str]:
    if path == "-":
        return [path]
    system, inner = locate_file(path)
    if not system.exists(inner):
        raise InputError(f"{path} does not exist.")
    if not system.isdir(inner):
        return [path]
    inside = [name[len(inner) :] for name in sorted(system.find(inner))]
    # Hidden files, such as .DS_Store and .git, are no part of a corpus.
    visible = [path.rstrip("/") + name for name in inside if "/." not in name]
    if not visible:
        raise InputError(f"The folder {path} holds no files.")
    return visible


def _last_break(name: str, text: str) -> int:
    if cut := text.rfind("\n") + 1:
        return cut
    if space := _LAST_SPACE.search(text):
        return space.end()
    raise InputError(
        f"{name} has {PIECE_CHARACTERS:,} characters without a space. Put spaces between its words."
    )


def _without_markup(text: str) -> str:
    text = text.replace("\ufeff", "")
    return _WIKIEXTRACTOR_TAG.sub("", text) if "doc>" in text or "<doc " in text else text


def _is_numeric_table(text: str) -> bool:
    """Whether most of the first lines are equally many numbers; a title or header may stand."""
    lines = [line.strip() for line in text.split("\n", 50)[:50] if line.strip()]
    widths = [len(_SEPARATORS.split(line)) for line in lines if _NUMBERS.fullmatch(line)]
    usual = max(widths, key=widths.count, default=0)
    return usual > 1 and widths.count(usual) >= max(2, 0.6 * len(lines))
