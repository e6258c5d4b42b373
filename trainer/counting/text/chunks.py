"""Cuts text at ASCII spaces into chunks, and finds the distinct ones.

The costly rules of tokenizing then run once for each distinct chunk, not for each occurrence.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from trainer.compiled import compiled
from trainer.counting.cells import Array

# Room for the distinct chunks of a piece of prose, in a table that stays in the cache.
_FIRST_DISTINCT = 2**17

# The hash of a chunk of up to this many bytes has not overflowed, so it is no other chunk's.
_SHORT_BYTES = 7
_IS_LONG = np.uint64(2**63)
_HASH_BASE = np.uint64(257)
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_ZERO = np.uint64(0)
_ONE = np.uint64(1)

_SPACE = ord(" ")
_NEWLINE = ord("\n")
# The other ASCII spaces are the bytes from tab to carriage return.
_TAB = ord("\t")
_RETURN = ord("\r")


class Chunks(NamedTuple):
    """A text as a sequence of chunks.

    Attributes:
        line_starts: `[lines + 1]`, where each line starts in `ids`.
        ids: each chunk's position in `distinct`.
        distinct: the strings, in the order of their first appearance.
    """

    line_starts: Array
    ids: Array
    distinct: pa.Array


def chunks_of(text: str) -> Chunks:
    """Cuts a text at its ASCII spaces."""
    data = np.frombuffer(text.encode() + b"\n", np.uint8)
    line_starts = np.zeros(np.count_nonzero(data == _NEWLINE) + 1, np.int32)
    ids = np.empty(len(data) // 2, np.int32)
    spellings = np.empty_like(data)
    capacity = _FIRST_DISTINCT
    while True:
        offsets = np.zeros(capacity + 1, np.int32)
        slots = np.zeros((2 * capacity, 2), np.uint64)
        size, distinct = _number_chunks(data, line_starts, ids, offsets, spellings, slots)
        if distinct < capacity:
            break
        capacity *= 4
    strings = pa.StringArray.from_buffers(distinct, pa.py_buffer(offsets), pa.py_buffer(spellings))
    return Chunks(line_starts, ids[:size], strings)


@compiled
def _number_chunks(
    text: Array, line_starts: Array, ids: Array, offsets: Array, spellings: Array, slots: Array
) -> tuple[int, int]:
    """Numbers the chunks in the order of their first appearance. Gives up when `offsets` is full.

    Args:
        text: bytes that end with a newline.
        line_starts: receives where each line starts in `ids`.
        ids: receives each chunk's number.
        offsets: receives where each distinct chunk starts in `spellings`.
        spellings: receives the bytes of the distinct chunks.
        slots: `[2^n, 2]` zeros, for an open-addressed table of hashes and their chunks' numbers.

    Returns:
        How many chunks there are, and how many distinct ones.
    """
    lines = size = distinct = start = 0
    hashed = _ZERO
    slot_mask = np.uint64(len(slots) - 1)
    for end in range(len(text)):
        byte = text[end]
        if byte > _SPACE or byte < _TAB or (byte > _RETURN and byte < _SPACE):
            hashed = hashed * _HASH_BASE + np.uint64(byte) + _ONE
            continue

        length = end - start
        if length:
            # Find the chunk's slot, or else an empty one. Long chunks are compared byte by byte.
            hashed |= _IS_LONG if length > _SHORT_BYTES else _ZERO
            slot = (hashed * _SCRAMBLE >> np.uint64(32)) & slot_mask
            while slots[slot, 0]:
                is_same = slots[slot, 0] == hashed
                if is_same and length > _SHORT_BYTES:
                    first = np.uint64(offsets[slots[slot, 1]])
                    is_same = offsets[slots[slot, 1] + _ONE] - np.int64(first) == length
                    for at in range(np.uint64(length * is_same)):
                        is_same &= spellings[first + at] == text[np.uint64(start) + at]
                if is_same:
                    break
                slot = (slot + _ONE) & slot_mask

            if not slots[slot, 0]:  # a new chunk
                slots[slot, 0] = hashed
                slots[slot, 1] = distinct
                for place in range(length):
                    spellings[offsets[distinct] + place] = text[start + place]
                offsets[distinct + 1] = offsets[distinct] + length
                distinct += 1
                if distinct == len(offsets) - 1:
                    break
            ids[size] = slots[slot, 1]
            size += 1

        if byte == _NEWLINE:
            lines += 1
            line_starts[lines] = size
        start = end + 1
        hashed = _ZERO
    return size, distinct
