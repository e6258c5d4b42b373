"""Streams text as pieces of bounded size, from text files or from a column of a table."""

import functools
import itertools
import logging
import mimetypes
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.report import describe, shown
from trainer.reading.sources.files import format_of, open_bytes, open_text, suffix_of
from trainer.reading.sources.folders import NO_TEXTS, files_in, find_copies, parts_of
from trainer.reading.text import documents, markup
from trainer.reading.text.guessing import Doubt, doubt_about, kind_of
from trainer.reading.text.tokens import SPACE_PATTERN, UNSPACED, WordRules, compiled
from trainer.reading.text.wrapping import unwrapped
from trainer.store import PathLike

if TYPE_CHECKING:
    from trainer.reading.formats.records import Records

PIECE_CHARACTERS = 2**22
CELLS_AT_ONCE = 2**10
# The table options that also apply to a column of text.
COLUMN_OPTIONS = ("delimiter", "header", "sheet", "skip_bad_rows", "date_order")

# Of a folder's files, so many are judged, and so many at its start must be no prose for a refusal.
_JUDGED_FILES = 100
_DECIDING_FILES = 3
_MEDIA_TYPES = mimetypes.MimeTypes()  # Python's own, which are the same on every machine
_NEVER_TEXT = [
    markup.Rule("\ufeff", "\ufeff", ""),
    markup.Rule("</?doc", r"(?m)^(?:<doc .*>|</doc>)[ \t]*$", ""),  # of WikiExtractor's articles
]
_TAG = re.compile(r"</(?!s>)\w+>|<br\b")
_ENDS = ("\n", SPACE_PATTERN, "[。，、]", UNSPACED)  # where a piece may end, best first

logger = logging.getLogger(__name__)


def read_cells(records: "Records", positions: list[int], header: bool) -> Iterator[str]:
    """Yields the text of each record."""
    return (" ".join(cells) for _, cells in records.rows(positions, header, CELLS_AT_ONCE))


def text_pieces(
    paths: Sequence[PathLike],
    encoding: str,
    insisted: bool,
    rules: WordRules | None = None,
    note: Callable[[str, str], None] = lambda name, piece: None,
) -> Iterator[str]:
    """Yields text in pieces that are cut at a line's end, or else between two words.

    Args:
        paths: files, folders, URLs, or `-` for standard input.
        insisted: the user has said that this is text, so it is not refused for its looks.
        rules: say what is left out. By default nothing is.
        note: is called with a file's name and a piece of it, for all the text in order.
    """
    if not paths:
        raise InputError("No text was given.")
    files_by_input = [_text_files(str(path)) for path in paths]
    all_files = list(itertools.chain(*files_by_input))
    copies = find_copies(all_files)
    positions = itertools.count()

    def pieces() -> Iterator[str]:
        for files in files_by_input:
            names = [file for file in files if next(positions) not in copies]
            for name, piece in _pieces_of_files(names, encoding, insisted, rules or WordRules()):
                note(name, piece)
                yield piece

    yield from _gathered(pieces(), describe(all_files))


def column_pieces(
    sources: list[Any],
    column: str,
    encoding: str,
    options: TableOptions,
    rules: WordRules,
    read: Callable[["Records", list[int], bool], Iterator[str]] = read_cells,
    note: Callable[[list[str]], None] = lambda texts: None,
) -> Iterator[str]:
    """As `text_pieces`, from a column of some files or of a frame. A cell is a line, or several.

    Args:
        read: takes the place of `read_cells`, for a caller that needs other columns too.
        note: is called with the prose of some cells, for all of them in order.
    """
    from trainer.reading.formats.parts import open_parts  # plain text need not wait for Arrow

    parts = parts_of(sources)
    choose = functools.partial(choose_column, column)

    def pieces() -> Iterator[str]:
        cell_count = empty_count = 0
        for records, positions, header in open_parts(parts, encoding, options, choose):
            cells = read(records, positions, header)
            while batch := list(itertools.islice(cells, CELLS_AT_ONCE)):
                cell_count += len(batch)
                empty_count += batch.count("")
                texts = _without_markup([_cell_text(records.name, x, rules) for x in batch], rules)
                note(texts)
                yield from _recut(records.name, _sliced("\n".join(texts)))
        if empty_count:
            message = "Left out %s of %s rows, as they have no text."
            logger.warning(message, f"{empty_count:,}", f"{cell_count:,}")

    return _gathered(pieces(), f"the column {column!r} of {describe(parts)}")


def choose_column(column: str, records: "Records", options: TableOptions) -> tuple[list[int], bool]:
    """Returns the position of a column of text, in a list, and whether there is a header."""
    positions, is_named = records.pick([column])
    header = is_named or options.header
    return positions, records.has_header(positions) is not False if header is None else header


def refuse_binary(name: str, text: str) -> None:
    """Refuses a file whose text holds a NUL, as binary data and misread UTF-16 do."""
    if "\0" in text:
        raise InputError(f"{name} holds NUL bytes. If it is text, try --encoding utf-16-le.")


def _text_files(path: str) -> list[str]:
    """The files that a path stands for, without a folder's pictures and other attachments."""
    files = files_in(path, NO_TEXTS)
    skipped = [file for file in files if file != path and _is_attachment(file)]
    if skipped == files:
        raise InputError(f"The folder {path} holds no plain text. Convert its files to that first.")
    if skipped:
        logger.warning("Skipped what is no plain text: %s.", describe(skipped))
    return list(itertools.filterfalse(set(skipped).__contains__, files))


def _is_attachment(file: str) -> bool:
    media_type = _MEDIA_TYPES.guess_type(file, strict=False)[0] or ""
    if media_type.startswith(("text/", "image/", "audio/", "video/", "application/pdf")):
        return not media_type.startswith("text/")
    with open_bytes(file) as stream:
        return b"\0\0\0" in stream.read(4096) and format_of(file) != "parquet"


def _pieces_of_files(
    names: list[str], encoding: str, insisted: bool, rules: WordRules
) -> Iterator[tuple[str, str]]:
    """Each piece of one file, or of a folder's. One odd file in a corpus only gets a warning."""
    doubts: dict[str, Doubt] = {}
    for file_number, name in enumerate(names, 1):
        if format_of(name) in ("parquet", "sheet"):
            raise InputError(f"{name} is a table. Name the column of text with --text-column.")
        with open_text(name, encoding, newline=None, pipe=True) as stream:
            start = stream.read(PIECE_CHARACTERS).lstrip("\ufeff")
            refuse_binary(name, start)
            kind = "HTML" if suffix_of(name) in (".html", ".htm") else kind_of(start)
            if rules.plain_prose and kind in documents.KINDS:
                document = start + stream.read(documents.LONGEST_DOCUMENT)
                pieces = _recut(name, _sliced(documents.text_of(name, kind, document)))
            else:
                if not insisted and file_number <= _JUDGED_FILES and (doubt := doubt_about(start)):
                    doubts[name] = doubt
                    sure_doubts = sum(earlier.is_sure for earlier in doubts.values())
                    if sure_doubts == file_number == min(_DECIDING_FILES, len(names)):
                        advice = f"{doubt.remedy}. If it is prose, give --input text."
                        raise InputError(f"{name} holds {doubt.holds}. {advice}")
                rest = iter(functools.partial(stream.read, PIECE_CHARACTERS), "")
                blocks = itertools.chain([start], rest)
                paragraphs = map(unwrapped, _recut(name, blocks, ("\n\n", *_ENDS)))
                pieces = paragraphs if rules.plain_prose else _recut(name, blocks)
            yield from ((name, _without_markup([piece], rules)[0]) for piece in pieces)
    if doubts:
        holds, _, remedy = next(iter(doubts.values()))
        logger.warning(
            f"{describe([*doubts])} is read as text, but seems to hold {holds}. {remedy}."
        )


def _cell_text(name: str, cell: str, rules: WordRules) -> str:
    cell = cell.replace("\r\n", "\n").replace("\r", "\n") if "\r" in cell else cell
    if rules.plain_prose and cell[:1] in "<{" and (kind := kind_of(cell)) in documents.KINDS:
        return documents.text_of(f"A cell of {name}", kind, cell)
    return unwrapped(cell) if rules.plain_prose and "\n" in cell else cell


def _without_markup(texts: list[str], rules: WordRules) -> list[str]:
    texts = markup.replaced(texts, _NEVER_TEXT)
    return markup.plain(texts) if rules.finds_prose else texts


def _sliced(text: str) -> Iterator[str]:
    return (text[at : at + PIECE_CHARACTERS] for at in range(0, len(text), PIECE_CHARACTERS))


def _recut(name: str, blocks: Iterator[str], ends: Sequence[str] = _ENDS) -> Iterator[str]:
    """Cuts blocks of any text again, at the best break in each. The last gets a line's end."""
    text = next(blocks, "")
    for block in blocks:
        cut = next(filter(None, (_after_last(end, text) for end in ends)), None)
        if cut is None:
            raise InputError(f"{name} has {PIECE_CHARACTERS:,} characters without a space.")
        yield text[:cut]
        text = text[cut:] + block
    yield text + "\n"


def _after_last(pattern: str, text: str) -> int | None:
    """Where the last match of a pattern ends."""
    if pattern.isspace():  # a search that finds nothing is many times quicker without `regex`
        start = text.rfind(pattern)
        return start + len(pattern) if start >= 0 else None
    match = compiled(f"(?r){pattern}").search(text)
    return match.end() if match else None


def _gathered(pieces: Iterator[str], name: str) -> Iterator[str]:
    """Joins small pieces until they have half the full size, and says how the first begins."""
    for index, text in enumerate(pieces):
        if index == 0 and (first_line := re.search(r"\S.{0,80}", text)):
            logger.info("Reading %s as text. It begins %s.", name, shown(first_line[0].rstrip()))
        if index == 0 and len(_TAG.findall(text, 0, 2**16)) >= 10:
            logger.warning("%s holds HTML or other tags, which are counted as words.", name)
        while len(text) < PIECE_CHARACTERS // 2 and (piece := next(pieces, None)) is not None:
            text += piece
        yield text
