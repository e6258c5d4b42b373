"""The first map: a piece of text becomes a stream of numbers, with a vocabulary of its own.

Text is cut at spaces first, so that the costly rules run once for each distinct chunk.
"""

import dataclasses
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.counting.cells import Array
from trainer.counting.text import kernels
from trainer.errors import InputError
from trainer.reading import tokens

PIECE_TOKENS = 2**19
# Room for the distinct chunks of a piece of prose, in a table that stays in the cache.
_FIRST_DISTINCT = 2**17


@dataclasses.dataclass(frozen=True)
class Piece:
    """A numbered piece of the input, stored where every worker can read it."""

    folder: str
    index: int

    def write(self, words: pa.Array, stream: np.ndarray) -> None:
        with fsspec.open(f"{self.folder}/piece-{self.index}", "wb") as file:
            encoded = pa.record_batch(
                {"word": pa.DictionaryArray.from_arrays(stream, words, safe=False)}
            )
            with pa.ipc.new_stream(file, encoded.schema) as writer:
                writer.write_batch(encoded)

    def read(self) -> tuple[pa.Array, np.ndarray]:
        """The piece's distinct words, and its stream of positions in them or `BREAK`."""
        with fsspec.open(f"{self.folder}/piece-{self.index}", "rb") as file:
            encoded = pa.ipc.open_stream(file.read()).read_next_batch()["word"]
        return encoded.dictionary, encoded.indices.to_numpy()


def encode_text(piece: Piece, text: str, rules: tokens.WordRules) -> pa.Table:
    """Tokenize and store a piece of text. Returns each word's count."""
    for old, new in rules.unprinted.items():
        text = text.replace(old, new)
    line_starts, chunks, distinct = _chunks_of(text)
    if rules.tokenizer == "words":
        gap = r"[^\p{L}\p{N}]+"
        pattern, replacement = f"({tokens.WORD_PATTERN})|{gap}", "\\1 "
    else:
        pattern, gap, replacement = tokens.SPACE_PATTERN, tokens.SPACE_PATTERN, " "
    spaced = _change_where(
        distinct,
        pc.match_substring_regex(distinct, gap),
        lambda some: pc.replace_substring_regex(some, pattern, replacement),
    )
    return _encode(piece, line_starts, chunks, pc.ascii_split_whitespace(spaced), rules)


def encode_tokens(piece: Piece, sentences: list[list[str]], rules: tokens.WordRules) -> pa.Table:
    """Store a piece of tokenized text. Returns each word's count."""
    try:
        lines = pa.array(sentences, pa.list_(pa.string()))
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"Every token must be a string of valid Unicode: {error}") from error
    chunks = lines.values.dictionary_encode()
    starts = np.arange(len(chunks.dictionary) + 1, dtype=np.int32)
    words = pa.ListArray.from_arrays(starts, chunks.dictionary)
    return _encode(piece, lines.offsets.to_numpy(), chunks.indices.to_numpy(), words, rules)


def token_pieces(sentences: Iterable[Sequence[str]]) -> Iterator[list[list[str]]]:
    """Group sentences into pieces. A piece's last sentence goes on in the next piece's first."""
    piece: list[list[str]] = []
    size = 0
    if isinstance(sentences, Mapping):
        raise InputError("Give a list of sentences, not a dict. Its values() may be what you mean.")
    for number, sentence in enumerate(sentences):
        rest = _tokens_of(number, sentence)
        for start in range(0, len(rest), PIECE_TOKENS):
            if start or size >= PIECE_TOKENS:
                yield piece if start else [*piece, []]
                piece, size = [], 0
            piece.append(rest[start : start + PIECE_TOKENS])
            size += len(piece[-1])
    if piece:
        yield piece


def _tokens_of(number: int, sentence: Any) -> list[str]:
    if type(sentence) is not list:
        if isinstance(sentence, str | bytes | Mapping) or not isinstance(sentence, Iterable):
            raise InputError(
                f"sentences[{number}] is {reprlib.repr(sentence)}. Give each sentence as a list of "
                "strings: split a text, pick a record's field, and drop missing values."
            )
        sentence = list(sentence)
    try:
        "".join(sentence)  # the quickest check of every token's type
    except TypeError:
        for place, token in enumerate(sentence):
            if not isinstance(token, str | bytes):
                raise InputError(
                    f"sentences[{number}][{place}] is {reprlib.repr(token)}. Every token must be "
                    "a string: convert it, or drop it."
                ) from None
    return sentence


def _chunks_of(text: str) -> tuple[Array, Array, pa.Array]:
    """Where each line starts among the chunks, each chunk's number, and the distinct chunks."""
    letters, most = np.frombuffer(text.encode() + b"\n", np.uint8), _FIRST_DISTINCT
    line_starts = np.zeros(np.count_nonzero(letters == ord("\n")) + 1, np.int32)
    chunks, spellings = np.empty(len(letters) // 2, np.int32), np.empty_like(letters)
    while True:
        offsets, slots = np.zeros(most + 1, np.int32), np.zeros((2 * most, 2), np.uint64)
        size, found = kernels.number_chunks(letters, line_starts, chunks, offsets, spellings, slots)
        if found < most:
            buffers = pa.py_buffer(offsets), pa.py_buffer(spellings)
            return line_starts, chunks[:size], pa.StringArray.from_buffers(found, *buffers)
        most *= 4


def _encode(
    piece: Piece, line_starts: Array, chunks: Array, split: pa.Array, rules: tokens.WordRules
) -> pa.Table:
    """`split` lists each distinct chunk's words, and some empty strings."""
    kept = pc.not_equal(split.values, "")
    kept_before = np.concatenate([[0], np.cumsum(kept.to_numpy(zero_copy_only=False))])
    chunk_starts = kept_before[split.offsets.to_numpy()]
    words = _normalize(split.values.filter(kept), rules).dictionary_encode()
    numbers, lengths = words.indices.to_numpy(), np.diff(chunk_starts)
    uses = np.bincount(chunks, minlength=len(lengths))
    stream = np.empty(uses @ lengths + len(line_starts), np.int32)
    size = kernels.expand(line_starts, chunks, chunk_starts, numbers, stream)
    piece.write(words.dictionary, stream[:size])
    counts = np.bincount(numbers, np.repeat(uses, lengths), len(words.dictionary)).astype(np.int64)
    return pa.table({"word": words.dictionary, "count": counts})


def _normalize(words: pa.Array, rules: tokens.WordRules) -> pa.Array:
    def normalize(some: pa.Array) -> pa.Array:
        return pa.array(map(rules.normalize, some.to_pylist()), pa.string())

    words = _change_where(words, pc.invert(pc.string_is_ascii(words)), normalize)
    return words if rules.keep_case else pc.ascii_lower(words)


def _change_where(
    strings: pa.Array, where: pa.Array, change: Callable[[pa.Array], pa.Array]
) -> pa.Array:
    if not where.true_count:  # even compiling a pattern takes a while
        return strings
    return pc.replace_with_mask(strings, where, change(strings.filter(where)))
