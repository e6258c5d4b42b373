"""Joins the lines of prose that was wrapped at a fixed width, as e-books, mail and PDFs are."""

import itertools
import re

from trainer.reading.text.guessing import STOPS, ends_with, sampled_lines
from trainer.reading.text.tokens import UNSPACED

_WIDTHS = range(20, 161)
# A line is full if the next word would take it past this share of the width. Editors and
# proportional type leave more room than a greedy wrap does.
_FULL = 0.8
_MARGIN = " \t>"  # with the marks of quoted mail
_ITEM = re.compile(r"(?:[-*•|]|#+|\d\d?[.)])\s")
_CODE = re.compile(r"[=_({]| --\w")
# Headlines hold ! and ? too, and may all be about as long.
_INNER_STOP = re.compile(rf"""[.。۔।]["'”’)]*(?:\s+[^\sa-z\d]|{UNSPACED})""")
# Until the end, a carriage return marks where two lines were joined.
_BROKEN_WORD = re.compile(r"\b([^\W\d_]++)[-‐¬]\r([^\W\d_A-Z]++)")
_TIGHT_JOINT = re.compile(rf"\r(?:(?<=\xad\r)|(?<={UNSPACED}\r)(?={UNSPACED}))")


def unwrapped(text: str) -> str:
    """Returns wrapped prose with a paragraph a line, and any other text as it is."""
    blank_lines = text.count("\n\n")
    is_double_spaced = blank_lines > 0 and 2 * blank_lines > 0.9 * text.count("\n")
    single_spaced = text.replace("\n\n", "\n") if is_double_spaced else text
    width = _wrapped_width(sampled_lines(single_spaced))
    if width is None:
        return text
    lines = [line.rstrip() for line in single_spaced.split("\n")]
    has_blank_lines = lines[:-2].count("") > len(lines) / 50
    parts = []
    for line, following in itertools.pairwise(lines):
        if not ends_with(STOPS, line):
            runs_on = _is_full(line, following, width, _FULL**2)
        elif has_blank_lines:
            runs_on = _is_full(line, following, width, _FULL)
        else:  # only an indent, or the room that is left, tells a paragraph's end from a sentence's
            is_indented = following[:1].isspace() and line[0].isalpha()
            runs_on = _is_full(line, following, width, 1) and not is_indented
        parts.append(line.lstrip(_MARGIN) + ("\r" if runs_on else "\n"))
    text = _mend_broken_words("".join(parts) + lines[-1])
    return _TIGHT_JOINT.sub("", text).replace("\r", " ")


def _wrapped_width(lines: list[str]) -> int | None:
    """The width, if many lines break off in mid-sentence, and nearly all of those are full."""
    pairs = [pair for pair in itertools.pairwise(lines) if all(pair)]
    broken = [pair for pair in pairs if _breaks_sentence(*pair)]
    if len(broken) < max(3, len(pairs) / 10):
        return None
    lengths = [len(line) for line, _ in broken]
    word_counts = {line.count(" ") for line, _ in broken}
    width = sorted(lengths)[len(lengths) * 9 // 10]
    if sum(bool(_INNER_STOP.search(line)) for line in lines) >= len(broken) / 20:
        full, needed_share = _FULL, 0.85
    elif len(broken) >= 20 and lengths != sorted(lengths) and len(word_counts) > 2:
        full, needed_share = 1, 0.96  # only an exact wrap differs from titles or rows of tokens
    else:
        return None
    full_size = sum(len(line) for line, after in broken if _is_full(line, after, width, full))
    return width if full_size >= needed_share * sum(lengths) and width in _WIDTHS else None


def _breaks_sentence(line: str, following: str) -> bool:
    first = following.lstrip(_MARGIN)[:1]
    is_open = not ends_with(STOPS, line) and not _CODE.search(line)
    return is_open and first.isalpha() and not first.isupper()


def _is_full(line: str, following: str, width: int, full: float) -> bool:
    """Whether the next line's first word would have taken this one past `full` times the width."""
    following = following.lstrip(_MARGIN)
    if not line or not following or _ITEM.match(following) or len(line) > width / _FULL**2:
        return False
    word = following[0] if re.match(UNSPACED, following) else following.partition(" ")[0]
    return len(line) + 1 + len(word) > full * width


def _mend_broken_words(text: str) -> str:
    """Drops a hyphen at a line's end, unless the rest of the text shows two words in it."""
    if not re.search("[-‐¬]\r", text):
        return text
    words = set(re.findall(r"\w+", _BROKEN_WORD.sub(" ", text).lower()))

    def mended(broken: re.Match[str]) -> str:
        head, tail = broken[1].lower(), broken[2].lower()
        is_compound = head + tail not in words and head in words and tail in words
        return ("-" if is_compound else "").join(broken.groups())

    return _BROKEN_WORD.sub(mended, text)
