"""Keeps a spreadsheet from running text as a formula, in a way that can be undone."""

import re

# Full-width signs start a formula in East Asian versions of Excel. Text that has the mark already
# gets another, so that no two texts become one.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r])")
_NEGATIVE_NUMBER = re.compile(r"-(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_TEXT_MARK = "'"


def escape_formula(text: str) -> str:
    """Puts `'` before text that starts like a formula. A negative number stays as it is."""
    is_formula = _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text)
    return _TEXT_MARK + text if is_formula else text


def unescape_formula(text: str) -> str:
    """The inverse of `escape_formula`."""
    return text[1:] if text.startswith(_TEXT_MARK) and _FORMULA.match(text) else text
