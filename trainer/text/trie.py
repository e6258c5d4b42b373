"""A set of runs of words, and the compiled loops that find them in a stream of word ids.

Each word is a node, under its id. A longer run is the node that its code leads to. The code is one
int64: the node of all its words but the last, and in the low 32 bits that last word. `slots` is an
open-addressed hash table of `[code, node]` rows, in which -1 marks an empty one.
"""

import dataclasses
from collections.abc import Mapping

import numpy as np

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.counting.text.instructions import prefetch
from trainer.counting.text.kernels import BREAK, MARK_BITS, MARKED_WORD
from trainer.reading.text.tokens import LONGEST_PHRASE

Run = tuple[int, ...]
"""The ids of some consecutive words."""

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
# A slot is prefetched this many look-ups before it is read.
_AHEAD = 16


def make_slots(codes: Array, first_node: int) -> Array:
    """A hash table in which `codes[i]` leads to the node `first_node + i`."""
    slots = np.full((2 << len(codes).bit_length(), 2), -1, np.int64)
    _fill(slots, codes, first_node)
    return slots


def split_codes(codes: Array) -> tuple[Array, Array]:
    """The nodes of the runs without their last words, and those words."""
    return codes >> 32, codes & (2**32 - 1)


@dataclasses.dataclass(frozen=True)
class Phrases:
    """Marks some phrases in streams, for the counting of pairs.

    Attributes:
        keys: `[nodes]`, the id of the phrase that each node is, or -1.
    """

    slots: Array
    keys: Array

    @classmethod
    def of(cls, ids: Mapping[Run, int], words: int) -> "Phrases":
        """Builds the trie of some phrases.

        Args:
            ids: the id to mark each phrase with.
            words: the size of the vocabulary. The nodes of longer runs are numbered from here on.
        """
        prefixes = sorted({run[:end] for run in ids for end in range(2, len(run) + 1)})
        nodes = {run: words + index for index, run in enumerate(prefixes)}
        codes = []
        for run in prefixes:
            parent = run[0] if len(run) == 2 else nodes[run[:-1]]
            codes.append(parent << 32 | run[-1])
        keys = np.full(words + len(prefixes), -1, np.int32)
        keys[words:] = [ids.get(run, -1) for run in prefixes]
        return cls(make_slots(np.array(codes, np.int64), words), keys)

    def mark(self, stream: Array, kept: Array) -> Array:
        """The `kept` part of a stream with its phrases: see `kernels.MARK_BITS`."""
        out = np.empty(LONGEST_PHRASE * len(stream), np.int32)
        size = _mark(stream, kept, self.slots, self.keys, out)
        return out[:size].copy()


@compiled(inline="always")
def _first_slot(slots: Array, code: int) -> np.uint64:
    return (np.uint64(code) * _SCRAMBLE >> np.uint64(32)) & np.uint64(len(slots) - 1)


@compiled(inline="always")
def _slot_of(slots: Array, code: int) -> np.uint64:
    """Where a code stands, or else the empty slot where it would."""
    slot = _first_slot(slots, code)
    slot_mask = np.uint64(len(slots) - 1)
    while slots[slot, 0] != code and slots[slot, 0] >= 0:
        slot = (slot + np.uint64(1)) & slot_mask
    return slot


@compiled(inline="always")
def _child(slots: Array, node: int, word: int) -> int:
    """The node of a run and one more word, or -1. A negative number is no node and no word."""
    return slots[_slot_of(slots, node << 32 | word), 1] if min(node, word) >= 0 else -1


@compiled
def _fill(slots: Array, codes: Array, first_node: int) -> None:
    for index, code in enumerate(codes):
        slot = _slot_of(slots, code)
        slots[slot, 0] = code
        slots[slot, 1] = first_node + index


@compiled
def children(slots: Array, nodes: Array, words: Array) -> Array:
    """The node of each run in `nodes` with the word at the same place in `words`, or -1."""
    out = np.empty(len(words), np.int32)
    flat_slots = slots.ravel()
    for place in range(len(words)):
        # The table is larger than the cache.
        ahead = min(place + _AHEAD, len(words) - 1)
        code = np.int64(nodes[ahead]) << 32 | words[ahead]
        prefetch(flat_slots, 2 * np.int64(_first_slot(slots, code)) * (code >= 0))
        out[place] = _child(slots, np.int64(nodes[place]), np.int64(words[place]))
    return out


@compiled
def candidates(stream: Array, length: int, slots: Array, out: Array) -> int:
    """Writes the codes of the runs that may be frequent into `out`, and returns their number.

    Those are the runs of `length` words that are nodes without their first word, and without their
    last.
    """
    nodes = stream  # in the end, of the run of `length - 1` words that starts at each place
    for offset in range(1, length - 1):
        nodes = children(slots, nodes, stream[offset:])
    size = 0
    for start in range(len(nodes) - 1):  # the next overwrites what is not wanted
        out[size] = np.int64(nodes[start]) << 32 | stream[start + length - 1]
        size += min(nodes[start], nodes[start + 1]) >= 0
    return size


@compiled
def _mark(stream: Array, kept: Array, slots: Array, keys: Array, out: Array) -> int:
    size = 0
    pending = 0  # phrases since the last kept word; the counting has room for only so many
    for start in range(len(stream)):
        node = np.int64(stream[start])
        covered = int(kept[start])
        for at in range(start + 1, min(start + LONGEST_PHRASE, len(stream))):
            node = _child(slots, node, np.int64(stream[at]))
            if node < 0:
                break
            covered += kept[at]
            if keys[node] >= 0 and pending < LONGEST_PHRASE - 1:
                out[size] = keys[node] << MARK_BITS | covered
                size += 1
                pending += 1
        if kept[start]:
            word = stream[start]
            out[size] = BREAK if word == BREAK else word << MARK_BITS | MARKED_WORD
            size += 1
            pending = 0
    return size - pending
