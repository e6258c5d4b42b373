"""Suggests keys that look like one that is unknown."""

import difflib
from collections.abc import Iterator, Mapping, Sequence

MOST_SUGGESTIONS = 3

# A longer key gets no suggestions.
_LONGEST_KEY = 60
# Edits use the letters of this many of the most frequent keys.
_KEYS_FOR_ALPHABET = 2000
# Loose matching costs microseconds a key, so only the most frequent keys get it.
_LOOSELY_MATCHED_KEYS = 20_000
_LEAST_SIMILARITY = 0.75


def suggest(
    key: str, keys: Sequence[str], positions: Mapping[str, int], top: int = MOST_SUGGESTIONS
) -> list[str]:
    """The known keys that the user may have meant, with the likeliest first.

    They are the key in another case, and then those one edit away. If there are none,
    they are frequent keys that look like it.

    Args:
        key: the unknown one.
        keys: the known ones, by falling frequency.
        positions: each known key's position in `keys`.
        top: the most that are returned.
    """
    if len(key) > _LONGEST_KEY:
        return []
    found = [spelling for spelling in _other_spellings(key) if spelling in positions]

    alphabet = set("".join(keys[:_KEYS_FOR_ALPHABET]) + key)
    one_edit_away = {edited for edited in edits(key, alphabet) if edited in positions}
    found += sorted(one_edit_away, key=positions.__getitem__)

    if not found:
        frequent = keys[:_LOOSELY_MATCHED_KEYS]
        found = difflib.get_close_matches(key, frequent, top, cutoff=_LEAST_SIMILARITY)
    return list(dict.fromkeys(found))[:top]


def _other_spellings(key: str) -> list[str]:
    stripped = key.strip()
    cases = [stripped.lower(), stripped.title(), stripped.upper()]
    return [stripped, *cases]


def edits(key: str, alphabet: set[str]) -> Iterator[str]:
    """Every string that is one edit away."""
    for cut in range(len(key) + 1):
        head, tail = key[:cut], key[cut:]
        yield head + tail[1:]  # a deletion
        yield head + tail[1:2] + tail[:1] + tail[2:]  # a transposition
        for letter in alphabet:
            yield head + letter + tail  # an insertion
            yield head + letter + tail[1:]  # a substitution
