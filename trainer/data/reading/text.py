"""Streams text files as pieces of bounded size."""

import re
from collections.abc import Iterator, Sequence

import regex

from trainer.data.reading.files import files_in, open_text
from trainer.data.tokens import SPACE_PATTERN
from trainer.errors import InputError
from trainer.store import PathLike

PIECE_CHARACTERS = 2**22

_LAST_SPACE = regex.compile(SPACE_PATTERN, regex.REVERSE)
_WIKIEXTRACTOR_TAG = re.compile(r"^(?:<doc [^\n]*>|</doc>)[ \t]*$", re.MULTILINE)
_NUMBERS = re.compile(r"(?:[\s,;]*[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?+)++[\s,;]*")
_SEPARATORS = re.compile(r"[\s,;]+")


def text_pieces(paths: Sequence[PathLike], encoding: str, allow_numbers: bool) -> Iterator[str]:
    """The text of files, folders, URLs or `-`, cut at a line's end or else between two words."""
    pending: list[str] = []
    size = 0
    for name in [name for path in paths for name in files_in(path, skipped=r"\.")]:
        for piece in _pieces_of(name, encoding, allow_numbers):
            pending.append(piece)
            size += len(piece)
            if size >= PIECE_CHARACTERS // 2:
                yield "".join(pending)
                pending, size = [], 0
    if pending:
        yield "".join(pending)


def _pieces_of(name: str, encoding: str, allow_numbers: bool) -> Iterator[str]:
    with open_text(name, encoding, newline=None, pipe=True) as stream:
        text = stream.read(PIECE_CHARACTERS)
        if "\0" in text:
            raise InputError(f"{name} holds NUL bytes. If it is text, try --encoding utf-16-le.")
        if not allow_numbers and _is_numeric_table(text):
            raise InputError(
                f"{name} holds columns of numbers, not text. Say what it is with --input pairs or "
                "--input matrix, or insist with --input text."
            )
        while more := stream.read(PIECE_CHARACTERS):
            cut = _last_break(name, text)
            yield _without_markup(text[:cut])
            text = text[cut:] + more
        yield _without_markup(text) + "\n"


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


def _is_numeric_table(text: str) -> bool:
    """Whether most of the first lines are equally many numbers; a title or header may stand."""
    lines = [line.strip() for line in text.split("\n", 50)[:50] if line.strip()]
    widths = [len(_SEPARATORS.split(line)) for line in lines if _NUMBERS.fullmatch(line)]
    usual = max(widths, key=widths.count, default=0)
    return usual > 1 and widths.count(usual) >= max(2, 0.6 * len(lines))
