"""Streams text as pieces of bounded size, from text files or from a column of a table."""

import functools
import itertools
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import regex

from trainer.errors import InputError
from trainer.reading.files import format_of, open_text
from trainer.reading.folders import files_in
from trainer.reading.guessing import Doubt, doubt_about
from trainer.reading.options import TableOptions
from trainer.reading.report import describe, shown
from trainer.reading.tokens import SPACE_PATTERN
from trainer.store import PathLike

PIECE_CHARACTERS = 2**22
COLUMN_OPTIONS = ("delimiter", "header", "skip_bad_rows", "date_order")

# Of a folder's files, so many are looked at, and so many in a row must be no prose for a refusal.
_JUDGED_FILES, _DECIDING_FILES = 100, 3
_CELLS_AT_ONCE = 1 << 10
_LAST_SPACE = regex.compile(SPACE_PATTERN, regex.REVERSE)
_WIKIEXTRACTOR_TAG = re.compile(r"^(?:<doc [^\n]*>|</doc>)[ \t]*$", re.MULTILINE)

logger = logging.getLogger(__name__)


def text_pieces(
    paths: Sequence[PathLike],
    encoding: str,
    insisted: bool,
    note: Callable[[str, str], None] = lambda name, piece: None,
) -> Iterator[str]:
    """The text of files, folders, URLs or `-`, cut at a line's end or else between two words.

    Args:
        insisted: the user has said that this is text, so what it looks like does not matter.
        note: is told of all the text in order, with its file's name.
    """
    folders = [files_in(path, skipped=r"\.") for path in paths]
    if not folders:
        raise InputError("No text was given.")
    pieces = (piece for names in folders for piece in _of_files(names, encoding, insisted, note))
    name = describe([name for names in folders for name in names])
    yield from _announced(_gathered(pieces), f"{name} as text")


def column_pieces(
    sources: list[Any],
    column: str,
    encoding: str,
    options: TableOptions,
    read: Callable[[Any, list[int], bool], Iterator[str]] | None = None,
) -> Iterator[str]:
    """The same from one column of files or of a frame. A cell is a line, or several.

    `read` stands in for `column_cells`.
    """
    from trainer.reading.parts import open_parts, parts_of

    def pieces() -> Iterator[str]:
        cells = empty = 0
        choose = functools.partial(choose_column, column)
        for records, positions, header in open_parts(parts, encoding, options, choose):
            rows = (read or column_cells)(records, positions, header)
            while texts := list(itertools.islice(rows, _CELLS_AT_ONCE)):
                text = "\n".join(texts).replace("\r", "\n")
                if not cells and (doubt := doubt_about(text)) and "HTML" in doubt.holds:
                    _warn(f"The column {column!r}", doubt)
                cells, empty = cells + len(texts), empty + texts.count("")
                starts = range(0, len(text), PIECE_CHARACTERS)
                yield from _cut(records.name, (text[at : at + PIECE_CHARACTERS] for at in starts))
        if empty:
            logger.warning(
                "Left out %s of %s rows, as they have no text.", f"{empty:,}", f"{cells:,}"
            )

    parts = parts_of(sources)
    return _announced(_gathered(pieces()), f"the column {column!r} of {describe(parts)} as text")


def column_cells(records: Any, positions: list[int], header: bool) -> Iterator[str]:
    return (" ".join(own) for _, own in records.rows(positions, header, _CELLS_AT_ONCE))


def choose_column(column: str, records: Any, options: TableOptions) -> tuple[list[int], bool]:
    """The position of a column of text among some `Records`, and whether they have a header."""
    positions, named = records.pick([column])
    if named or options.header is not None:
        return positions, named or bool(options.header)
    return positions, bool(re.fullmatch(r"[^\W\d]\w*( \w+)?", records.names[positions[0]]))


def _of_files(
    names: list[str], encoding: str, insisted: bool, note: Callable[[str, str], None]
) -> Iterator[str]:
    """The pieces of one file, or of a folder's. One odd file in a corpus only gets a warning."""
    doubts: list[tuple[str, Doubt]] = []
    for index, name in enumerate(names):
        if format_of(name) in ("parquet", "sheet"):
            raise InputError(f"{name} is a table. Name the column of text with --text-column.")
        with open_text(name, encoding, newline=None, pipe=True) as stream:
            first = stream.read(PIECE_CHARACTERS)
            refuse_binary(name, first)
            is_judged = not insisted and index < _JUDGED_FILES
            if is_judged and (doubt := doubt_about(_without_markup(first))):
                doubts.append((name, doubt))
                sure = sum(own.is_sure for _, own in doubts)
                if sure == index + 1 == min(_DECIDING_FILES, len(names)):
                    raise InputError(
                        f"{name} holds {doubt.holds}. {doubt.remedy}. "
                        "If it is prose, give --input text."
                    )
            rest = iter(functools.partial(stream.read, PIECE_CHARACTERS), "")
            for piece in _cut(name, itertools.chain([first], rest)):
                note(name, piece)
                yield piece
    if doubts:
        _warn(describe([name for name, _ in doubts]), doubts[0][1])


def refuse_binary(name: str, text: str) -> None:
    if "\0" in text:
        raise InputError(f"{name} holds NUL bytes. If it is text, try --encoding utf-16-le.")


def _warn(name: str, doubt: Doubt) -> None:
    logger.warning("%s is read as text, but seems to hold %s. %s.", name, doubt.holds, doubt.remedy)


def _cut(name: str, blocks: Iterator[str]) -> Iterator[str]:
    text = next(blocks, "")
    for more in blocks:
        cut = _last_break(name, text)
        yield _without_markup(text[:cut])
        text = text[cut:] + more
    yield _without_markup(text) + "\n"


def _gathered(pieces: Iterable[str]) -> Iterator[str]:
    pending: list[str] = []
    size = 0
    for piece in pieces:
        pending.append(piece)
        size += len(piece)
        if size >= PIECE_CHARACTERS // 2:
            yield "".join(pending)
            pending, size = [], 0
    if pending:
        yield "".join(pending)


def _announced(pieces: Iterator[str], what: str) -> Iterator[str]:
    for piece in itertools.islice(pieces, 1):
        if line := re.search(r"\S.{0,80}", piece):
            logger.info("Reading %s. It begins %s.", what, shown(line[0].rstrip()))
        yield piece
    yield from pieces


def _last_break(name: str, text: str) -> int:
    if cut := text.rfind("\n") + 1:
        return cut
    if space := _LAST_SPACE.search(text):
        return space.end()
    raise InputError(
        f"{name} has {PIECE_CHARACTERS:,} characters without a space. Put spaces between its words."
    )


def _without_markup(text: str) -> str:
    # Looking for one character is many times quicker than any other search.
    text = text.replace("\ufeff", "") if "\ufeff" in text else text
    has_tags = "<" in text and ("doc>" in text or "<doc " in text)
    return _WIKIEXTRACTOR_TAG.sub("", text) if has_tags else text
