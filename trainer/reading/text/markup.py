"""Takes out of a text what is not prose: tags, entities, escapes, addresses and time stamps.

The patterns run on RE2, in Arrow here and in TensorFlow in a SavedModel. So both give the same
text, in linear time. No rule builds a tree, and so nesting costs nothing.
"""

import html
import html.entities
import re
from collections.abc import Sequence
from typing import NamedTuple

from trainer.reading.text.tokens import UNSPACED


class Rule(NamedTuple):
    """A replacement. Only a text with its `sign`, a pattern with a literal start, can need it."""

    sign: str
    pattern: str
    replacement: str = " "


BLOCK_TAGS = (
    "article|aside|blockquote|body|br|caption|center|d[dlt]|div|figcaption|figure|footer|h[1-6]|head"
    "|header|hr|html|li|main|nav|ol|option|p|pre|section|t[dhr]|table|tbody|tfoot|thead|title|ul"
)
_INLINE_TAGS = "[abiu]|abbr|big|cite|code|del|em|font|ins|kbd|mark|small|span|strong|su[bp]|tt|wbr"
_VALUE = r"""=(?:"[^"<]*"|'[^'<]*'|[^\s<>]+)"""
_ATTRIBUTES = rf"(?:\s+[\w:-]+)+{_VALUE}(?:\s+[\w:-]+(?:{_VALUE})?)*"
# Any other name makes a tag only with attributes, so `<unk>` and `a <b and c> d` stay.
_TAGS = [
    Rule("<", rf"(?i)</?(?:{BLOCK_TAGS})(?:{_ATTRIBUTES})?\s*/?>", "\n"),
    Rule("<", rf"(?i)</?(?:{_INLINE_TAGS}|[a-z]+:[a-z]|[a-z][\w:-]*{_ATTRIBUTES})\s*/?>", ""),
]

# Outside a web page, a stray `<!--` must not hide all up to some distant `-->`.
_FEW_LINES = r".*?(?:\n.*?){0,20}?"


def hidden(content: str) -> list[Rule]:
    """Returns the rules that drop comments, scripts and the like, if `content` matches theirs."""
    names = ("script", "style", "svg", "rt")
    elements = [Rule("<", rf"(?i)<{name}\b{content}</{name}\s*>") for name in names]
    return [Rule("<", f"<!--{content}-->", ""), *elements]


_TIME = r"\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?(?:\pZ?[AaPp]\.?\pZ?[Mm]\.?| ?(?:Z|UTC|[+-]\d\d:?\d\d))?"
_DATE = r"\d{1,4}[-./年년] ?\d\d?[-./月월] ?\d{1,4}|(?:[A-Z][a-z]{2},? +){1,2}\d\d?(?:,? \d{4})?"
# Only a date or another time may stand before it, unlike in `(Luke 2:14)`.
_BRACKETED = rf"[\[(](?:[^\])\n]{{0,20}}\d[^\])\n\d]{{1,5}}|오[전후] |[上下]午)?{_TIME}[\])]"
_MOMENT = rf"{_BRACKETED}|(?:{_DATE})[^\d\t\n]{{1,7}}{_TIME}|\d\d:\d{_TIME}"
_LEVEL = r"(?: +\S+){0,3}? +\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|CRITICAL)\b\S*"
_SENDER = rf"{_LEVEL}(?: +\S+: )?| +<[^<>\n]+>|[,\t]?(?: +[^\s:：]+){{1,6}} ?(?:: |：|:$)| "
# A bare 3:16 may number a verse, so only a name and a colon make it a chat's.
_SHORT_STAMP = rf"{_TIME} +(?:- )?(?:<[^<>\n]+>|[^\s:]+(?: [A-Z][^\s:]*)?: )"
_NAME_FIRST = rf"(?:[^\s:]+ ){{1,3}}[\[(](?:(?:{_DATE}),? )?{_TIME}[\])]:"
_FIELDS = rf"{_TIME}\t[^\t\n]+\t|\[[^\]\n]+\] {_BRACKETED}|\[{_TIME}\]"
# The line above a message or a caption: a time, perhaps after the sender.
_OWN_LINE = (
    rf"(?:\S+(?: \S+){{0,3}}(?:  +\[?| — |, \[)|{_TIME},)?"
    rf"(?:(?:{_DATE}|Today|Yesterday)[^\d\t\n]{{1,7}})?{_TIME}\]?$"
)
_NOTICE = r"<[^<>\n]*>$|\x{200e}.*"  # of a picture or a call, in the place of a message
STAMP = Rule(
    r":\d\d",
    rf"(?m)^\x{{200e}}?(?:{_OWN_LINE}|(?:{_MOMENT})(?:{_SENDER})|{_SHORT_STAMP}|{_NAME_FIRST}"
    rf"|{_FIELDS})(?:{_NOTICE})?",
)

_TEX = r"n(?:u|abla|eq?|ot|otin|oindent|ew[a-z]+)|t(?:au|heta|imes|op?|ilde|anh?|ext[a-z]*)"
_ADDRESS = rf'[^\s\pZ<>"\\，。、；！？（）{UNSPACED[1:-1]}]*'

_COLOURS = Rule("\x1b", r"\x1b\[[0-9;]*m", "")  # a terminal's
_ESCAPED_LINE_END = Rule(r"\\", r"(?:\\r)?\\n", "\n")

BEFORE_ENTITIES = [
    _COLOURS,
    Rule(r"\\", rf"\\({_TEX})\b|\b[C-H]:\\\S+", r" \1"),  # TeX and Windows paths hold no escapes
    _ESCAPED_LINE_END,
    Rule(r"\\", r"\\t"),
    Rule(r"\\", r"""\\(['"/])""", r"\1"),
    Rule(r"\\", r"\\u([0-9a-fA-F]{4})", r"&#x\1;"),
    STAMP,
    *hidden(_FEW_LINES),
    *_TAGS,
    Rule("&", r"&(?:amp;)+(#?\w+;)", r"&\1"),  # escaped twice
    Rule("&", r"&(amp|nbsp|quot|lt|gt)\b;?", r"&\1;"),
]
ENTITY = "&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});"
AFTER_ENTITIES = [
    *_TAGS,  # those that were escaped
    Rule(r"]\(", r'\]\((?:[^()\s]|\([^()\s]*\))*(?: "[^"\n]*")?\)'),  # Markdown's three links
    Rule(r"]\[", r"\]\[[^\[\]\n]*\]"),
    Rule("]: ", r"(?m)^ {0,3}\[[^\]\n]+\]: +<?(?:https?:|[./#]).*"),
    Rule("://", rf"(?i)\b[a-z][a-z0-9]{{1,7}}://{_ADDRESS}"),
    Rule(r"\.(?<=www\.)", rf"\bwww\.{_ADDRESS}"),
    Rule("@", r"(?:mailto:)?[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}"),
]


def plain(texts: list[str]) -> list[str]:
    """Returns the prose of each text. A tag such as `<p>` becomes a line's end."""
    return replaced(list(map(unescaped, replaced(texts, BEFORE_ENTITIES))), AFTER_ENTITIES)


def without_tags(texts: list[str]) -> list[str]:
    """Returns each text with only its formatting undone. Addresses and time stamps stay."""
    if any("<" in text or "\\" in text or "\x1b" in text for text in texts):
        texts = replaced(texts, [_COLOURS, _ESCAPED_LINE_END, *hidden(_FEW_LINES), *_TAGS])
    return list(map(unescaped, texts))


def unescaped(text: str) -> str:
    """Spells out the entities, such as `&eacute;` and `&#39;`."""
    return re.sub(ENTITY, _character, text) if "&" in text else text


def _character(entity: re.Match[str]) -> str:
    is_known = entity[0].startswith("&#") or entity[0][1:] in html.entities.html5
    return html.unescape(entity[0]) if is_known else entity[0]


def replaced(texts: list[str], rules: Sequence[Rule]) -> list[str]:
    """Applies rules to each text, in their order."""
    joined = "\n".join(texts)
    # Looking for one character is many times quicker than any other search.
    starts = {rule.sign: rule.sign.removeprefix("\\")[0] for rule in rules}
    found = {start for start in set(starts.values()) if start in joined}
    signs = {sign for sign, start in starts.items() if start in found and re.search(sign, joined)}
    if not signs:
        return texts
    import pyarrow as pa  # a query in plain words need not wait for it
    import pyarrow.compute as pc

    strings = pa.array([text.encode(errors="replace") for text in texts], pa.large_string())
    for _, pattern, replacement in (rule for rule in rules if rule.sign in signs):
        strings = pc.replace_substring_regex(strings, pattern, replacement)
    return strings.to_pylist()
