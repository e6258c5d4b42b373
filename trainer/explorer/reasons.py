"""The reasons for a recommendation, as a person reads them: their own first, and without figures.

The parts of a score add up only when all are listed, with that of an average column beside them.
"""

import re

from trainer.recommend.reasons import REST, Reasons

_GENERAL = ("popular", "trending", "its features")
# A reason that names one of the visitor's columns.
_TIE = re.compile(r"(goes with|follows|shares .+? with) (.+)", re.DOTALL)
# A reason is left out if it makes less than this share of all that raises the score.
_LEAST_SHARE = 0.01
# With less than this share, all the visitor's own reasons together are a minor cause.
_MINOR_SHARE = 0.25


def in_plain_words(reasons: Reasons, row_noun: str) -> str:
    """One column's reasons as a line of text. `row_noun` is what the table calls a row."""
    raising = {text: amount for text, amount in reasons.items() if amount > 0}
    total = sum(raising.values())
    by_amount = sorted(raising, key=raising.__getitem__, reverse=True)
    telling = [text for text in by_amount if raising[text] >= _LEAST_SHARE * total]
    general = " and ".join(text for text in telling if text in _GENERAL)
    personal = _personal([text for text in telling if text not in _GENERAL], row_noun)
    if not (personal and general):
        return personal or general
    own_total = sum(amount for text, amount in raising.items() if text not in _GENERAL)
    return f"{personal}; {'but mainly' if own_total < _MINOR_SHARE * total else 'also'} {general}"


def _personal(texts: list[str], row_noun: str) -> str:
    """The columns that are tied in the same way are listed together."""
    names_by_lead: dict[str, list[str]] = {}
    for text in texts:
        if tie := _TIE.fullmatch(text):
            names_by_lead.setdefault(tie[1], []).append(f"“{tie[2]}”")
        elif text != REST:
            names_by_lead[_in_own_words(text, row_noun)] = []
    if REST in texts:
        others = names_by_lead.setdefault("goes with", [])
        others.append("more of its past" if others else "its past as a whole")
    return "; ".join(f"{lead} {_listed(names)}".strip() for lead, names in names_by_lead.items())


def _in_own_words(text: str, row_noun: str) -> str:
    if text.startswith("rows with "):
        return f"liked by others with {text.removeprefix('rows with ')}"
    return text.replace("this row's", f"this {row_noun}'s")


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
