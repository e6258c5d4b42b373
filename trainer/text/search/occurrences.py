"""The compiled search for some words in a row."""

import numpy as np

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.text.search.words import JOINED

SAME_CASE, SAME_MARKS = 1, 2
"""The bits of a grade, which says how like a name its occurrence is."""


@compiled
def find_occurrences(
    name: Array,
    name_shapes: Array,
    starts: Array,
    words: Array,
    shapes: Array,
    place_starts: Array,
    places: Array,
) -> tuple[Array, Array]:
    """The texts that have the words of a name in a row, and the best grade in each.

    Args:
        name, name_shapes: its words, and how they were typed.
        starts, words, shapes, place_starts, places: the wording.
    """
    anchor, fewest = 0, len(words) + 1
    for at, word in enumerate(name):
        count = place_starts[word + 1] - place_starts[word]
        if count < fewest:
            anchor, fewest = at, count

    texts, grades = np.empty(fewest, np.int64), np.empty(fewest, np.int64)
    found = 0
    for place in places[place_starts[name[anchor]] : place_starts[name[anchor] + 1]]:
        first = np.int64(place) - anchor
        end = first + len(name)
        if first < 0 or end > len(words) or not _starts_with(words, first, name):
            continue
        text = np.searchsorted(starts, first, side="right") - 1
        if end > starts[text + 1]:
            continue
        goes_on = end < starts[text + 1] and shapes[end] & JOINED != 0
        grade = _grade(name_shapes, shapes[first:end], goes_on)
        if found and texts[found - 1] == text:
            grades[found - 1] = max(grades[found - 1], grade)
        else:
            texts[found], grades[found] = text, grade
            found += 1
    return texts[:found], grades[:found]


@compiled(inline="always")
def _starts_with(words: Array, first: int, name: Array) -> bool:
    at = 0
    while at < len(name) and words[first + at] == name[at]:
        at += 1
    return at == len(name)


@compiled(inline="always")
def _grade(wanted: Array, found: Array, goes_on: bool) -> int:
    """Capitals that only the text has are no difference. A code that `goes_on` is another one."""
    has_marks, has_case = not goes_on, True
    for at in range(len(wanted)):
        has_marks &= (wanted[at] ^ found[at]) & JOINED == 0
        has_case &= wanted[at] & ~found[at] & ~JOINED == 0
    return SAME_MARKS * has_marks + SAME_CASE * has_case
