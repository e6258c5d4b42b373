"""Streams text as pieces of bounded size, from text files or from a column of a table."""

import functools
import itertools
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import regex

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.copies import find_copies
from trainer.reading.files import format_of, open_text
from trainer.reading.folders import NO_TEXTS, files_in
from trainer.reading.guessing import Doubt, doubt_about
from trainer.reading.headers import Column, Role, has_header
from trainer.reading.report import describe, shown
from trainer.reading.tokens import SPACE_PATTERN
from trainer.store import PathLike

if TYPE_CHECKING:
    from trainer.reading.records import Records

PIECE_CHARACTERS = 2**22
# The table options that also apply to a column of text.
COLUMN_OPTIONS = ("delimiter", "header", "skip_bad_rows", "date_order")

# Of a folder's files, so many are judged, and so many at its start must be no prose for a refusal.
_JUDGED_FILES = 100
_DECIDING_FILES = 3
_CELLS_AT_ONCE = 1 << 10
_LAST_SPACE = regex.compile(SPACE_PATTERN, regex.REVERSE)
_WIKIEXTRACTOR_TAG = re.compile(r"^(?:<doc [^\n]*>|</doc>)[ \t]*$", re.MULTILINE)

CellReader = Callable[["Records", list[int], bool], Iterator[str]]
"""Yields the text of each record, given the text's position and whether there is a header."""

logger = logging.getLogger(__name__)


def text_pieces(
    paths: Sequence[PathLike],
    encoding: str,
    insisted: bool,
    note: Callable[[str, str], None] = lambda name, piece: None,
) -> Iterator[str]:
    """Yields text in pieces that are cut at a line's end, or else between two words.

    Args:
        paths: files, folders, URLs, or `-` for standard input.
        encoding: that of the files.
        insisted: the user has said that this is text, so what it looks like does not matter.
        note: is called with a file's name and a piece of it, for all the text in order.
    """
    if not paths:
        raise InputError("No text was given.")
    files_by_input = _without_copies([files_in(path, NO_TEXTS) for path in paths])
    pieces = itertools.chain.from_iterable(
        _pieces_of_files(files, encoding, insisted, note) for files in files_by_input
    )
    name = describe([file for files in files_by_input for file in files])
    yield from _announced(_gathered(pieces), f"{name} as text")


def column_pieces(
    sources: list[Any],
    column: str,
    encoding: str,
    options: TableOptions,
    read: CellReader | None = None,
) -> Iterator[str]:
    """As `text_pieces`, from one column of a table. A cell is a line, or several.

    Args:
        sources: files or folders of records, or a frame.
        column: its name, or its position from 1.
        encoding: that of text files.
        options: what the user said of the layout.
        read: reads the cells, for a caller that needs other columns too.
    """
    from trainer.reading.parts import parts_of  # plain text need not wait for Arrow

    parts = parts_of(sources)
    pieces = _pieces_of_column(parts, column, encoding, options, read or _read_cells)
    return _announced(_gathered(pieces), f"the column {column!r} of {describe(parts)} as text")


def choose_column(column: str, records: "Records", options: TableOptions) -> tuple[list[int], bool]:
    """Returns the position of a column of text, in a list, and whether there is a header."""
    positions, is_named = records.pick([column])
    header = is_named or options.header
    if header is None:
        header = has_header([Column(Role.TEXT, records.names[positions[0]])])
    return positions, bool(header)


def refuse_binary(name: str, text: str) -> None:
    """Refuses a file whose text holds a NUL, as binary data and misread UTF-16 do."""
    if "\0" in text:
        raise InputError(f"{name} holds NUL bytes. If it is text, try --encoding utf-16-le.")


def _without_copies(files_by_input: list[list[str]]) -> list[list[str]]:
    copies = find_copies([file for files in files_by_input for file in files])
    positions = itertools.count()
    return [[file for file in files if next(positions) not in copies] for files in files_by_input]


def _read_cells(records: "Records", positions: list[int], header: bool) -> Iterator[str]:
    return (" ".join(cells) for _, cells in records.rows(positions, header, _CELLS_AT_ONCE))


def _pieces_of_column(
    parts: list[Any], column: str, encoding: str, options: TableOptions, read: CellReader
) -> Iterator[str]:
    from trainer.reading.parts import open_parts

    cell_count = 0
    empty_count = 0
    choose = functools.partial(choose_column, column)
    for records, positions, header in open_parts(parts, encoding, options, choose):
        cells = read(records, positions, header)
        while batch := list(itertools.islice(cells, _CELLS_AT_ONCE)):
            text = "\n".join(batch).replace("\r", "\n")
            if cell_count == 0:
                _warn_of_tags(column, text)
            cell_count += len(batch)
            empty_count += batch.count("")
            starts = range(0, len(text), PIECE_CHARACTERS)
            blocks = (text[start : start + PIECE_CHARACTERS] for start in starts)
            yield from _recut(records.name, blocks)
    if empty_count:
        logger.warning(
            "Left out %s of %s rows, as they have no text.", f"{empty_count:,}", f"{cell_count:,}"
        )


def _pieces_of_files(
    names: list[str], encoding: str, insisted: bool, note: Callable[[str, str], None]
) -> Iterator[str]:
    """The pieces of one file, or of a folder's. One odd file in a corpus only gets a warning."""
    doubts: list[tuple[str, Doubt]] = []
    deciding_files = min(_DECIDING_FILES, len(names))
    for file_number, name in enumerate(names, 1):
        if format_of(name) in ("parquet", "sheet"):
            raise InputError(f"{name} is a table. Name the column of text with --text-column.")
        with open_text(name, encoding, newline=None, pipe=True) as stream:
            first_block = stream.read(PIECE_CHARACTERS)
            refuse_binary(name, first_block)
            is_judged = not insisted and file_number <= _JUDGED_FILES
            doubt = doubt_about(_without_markup(first_block)) if is_judged else None
            if doubt:
                doubts.append((name, doubt))
                sure_doubts = sum(earlier.is_sure for _, earlier in doubts)
                if file_number == deciding_files and sure_doubts == deciding_files:
                    raise InputError(
                        f"{name} holds {doubt.holds}. {doubt.remedy}. "
                        "If it is prose, give --input text."
                    )
            later_blocks = iter(functools.partial(stream.read, PIECE_CHARACTERS), "")
            for piece in _recut(name, itertools.chain([first_block], later_blocks)):
                note(name, piece)
                yield piece
    if doubts:
        _, first_doubt = doubts[0]
        _warn(describe([name for name, _ in doubts]), first_doubt)


def _warn_of_tags(column: str, text: str) -> None:
    doubt = doubt_about(text)
    if doubt and "HTML" in doubt.holds:
        _warn(f"The column {column!r}", doubt)


def _warn(name: str, doubt: Doubt) -> None:
    logger.warning("%s is read as text, but seems to hold %s. %s.", name, doubt.holds, doubt.remedy)


def _recut(name: str, blocks: Iterator[str]) -> Iterator[str]:
    """Cuts blocks of any text again, at breaks. The last piece gets a line's end."""
    text = next(blocks, "")
    for block in blocks:
        cut = _last_break(name, text)
        yield _without_markup(text[:cut])
        text = text[cut:] + block
    yield _without_markup(text) + "\n"


def _gathered(pieces: Iterable[str]) -> Iterator[str]:
    """Joins small pieces until they have half the full size."""
    pending: list[str] = []
    size = 0
    for piece in pieces:
        pending.append(piece)
        size += len(piece)
        if size >= PIECE_CHARACTERS // 2:
            yield "".join(pending)
            pending = []
            size = 0
    if pending:
        yield "".join(pending)


def _announced(pieces: Iterator[str], what: str) -> Iterator[str]:
    """The same pieces, after logging how the first one begins."""
    for index, piece in enumerate(pieces):
        first_line = re.search(r"\S.{0,80}", piece) if index == 0 else None
        if first_line:
            logger.info("Reading %s. It begins %s.", what, shown(first_line[0].rstrip()))
        yield piece


def _last_break(name: str, text: str) -> int:
    """The position after the last line's end, or else after the last space."""
    line_end = text.rfind("\n")
    if line_end >= 0:
        return line_end + 1
    if space := _LAST_SPACE.search(text):
        return space.end()
    raise InputError(
        f"{name} has {PIECE_CHARACTERS:,} characters without a space. Put spaces between its words."
    )


def _without_markup(text: str) -> str:
    """Drops byte-order marks, and the tags that WikiExtractor puts around each article."""
    # Looking for one character is many times quicker than any other search.
    if "\ufeff" in text:
        text = text.replace("\ufeff", "")
    if "<" in text and ("doc>" in text or "<doc " in text):
        text = _WIKIEXTRACTOR_TAG.sub("", text)
    return text
