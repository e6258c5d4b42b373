"""Takes the text out of a web page, an RTF document or subtitles, a paragraph or a cue a line."""

import itertools
import re

from striprtf.striprtf import rtf_to_text

from trainer.errors import InputError
from trainer.reading.text.markup import BLOCK_TAGS, Rule, hidden, replaced, unescaped

KINDS = ("HTML", "RTF", "subtitles")
LONGEST_DOCUMENT = 30_000_000  # in characters
DEEPEST_RTF = 1000

_REST_OF_TAG = r'(?:[^<>"]|"[^<"]*")*>'
_PAGE_RULES = [
    *hidden("(?s:.*?)"),
    Rule("\n", "\n"),
    Rule("<", rf"(?i)</?(?:{BLOCK_TAGS})\b{_REST_OF_TAG}", "\n"),
    Rule("<", rf"<[a-zA-Z/!?]{_REST_OF_TAG}", ""),
]
# These keep striprtf's patterns for links and fonts from searching far, and drop the pictures.
_RTF_RULES = [
    Rule(r"\\", r"(?i)\\field\{", r"\\field {"),
    Rule(r"\\", r"(\\f\d{1,9})\d*", "\n\\1"),
    Rule(r"\\", r"\\fcharset\d+", r"\0 font;"),
    Rule(r"\\", "[0-9a-f]{64,}", ""),
]
_CUE = re.compile(r"(?m)^(?:[\d:,.]+ --> .*\n((?:.+\n?)*)|Dialogue:(?:[^,\n]*,){9}(.*))")
_CUE_STYLE = re.compile(r"<[^<>]*>|\{[^{}]*\}")


def text_of(name: str, kind: str | None, document: str) -> str:
    """Returns the text of the document `name`, whose `kind` is what `guessing.kind_of` says."""
    if len(document) > LONGEST_DOCUMENT:
        raise InputError(
            f"{name} has more than {LONGEST_DOCUMENT:,} characters, which is the limit for {kind}. "
            "Split it into smaller files."
        )
    if kind == "HTML":
        return unescaped(*replaced([document], _PAGE_RULES))
    if kind == "RTF":
        return _text_of_rtf(name, document)
    cues = _CUE.findall(re.sub(r"(?m)^[ \t]+$", "", document))
    lines = (_CUE_STYLE.sub("", "".join(cue)).replace("\\N", " ") for cue in cues)
    return unescaped("\n".join(line.replace("\n", " ") for line in lines))


def _text_of_rtf(name: str, document: str) -> str:
    steps = ({"{": 1, "}": -1}.get(mark[0], 0) for mark in re.finditer(r"\\[\\{}]|[{}]", document))
    if any(depth > DEEPEST_RTF for depth in itertools.accumulate(steps)):
        raise InputError(f"{name} nests more than {DEEPEST_RTF:,} groups, which is RTF's limit.")
    try:
        text = rtf_to_text(*replaced([document], _RTF_RULES))
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise InputError(f"{name} is damaged RTF. Save it again, as plain text.") from error
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins surrogates
