"""Keys that look like one that is unknown."""

import difflib
from collections.abc import Iterator, Mapping, Sequence

# Loose matching costs microseconds a key, so only the most frequent keys get it.
_LOOSELY_MATCHED = 20_000
_LONGEST = 60


def suggest(key: str, keys: Sequence[str], positions: Mapping[str, int], top: int = 3) -> list[str]:
    """The key in another case or notation, then those one edit away, then frequent look-alikes."""
    if len(key) > _LONGEST:
        return []
    frequent = keys[:_LOOSELY_MATCHED]
    bare = key.strip()
    # pandas writes 17850 as 17850.0 in a column that has gaps.
    numbers = (f"{bare}.0", bare.removesuffix(".0"))
    spellings = (bare, *numbers, bare.lower(), bare.title(), bare.upper())
    found = [other for other in spellings if other in positions]
    alphabet = set("".join(frequent[:2000]) + key)
    near = {other for other in _edits(key, alphabet) if other in positions}
    found += sorted(near, key=positions.__getitem__)
    if not found:
        found = difflib.get_close_matches(key, frequent, top, cutoff=0.75)
    return list(dict.fromkeys(found))[:top]


def _edits(key: str, alphabet: set[str]) -> Iterator[str]:
    for cut in range(len(key) + 1):
        head, tail = key[:cut], key[cut:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in alphabet:
            yield head + letter + tail
            yield head + letter + tail[1:]
