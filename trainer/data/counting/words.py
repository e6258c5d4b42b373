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

from trainer.data import tokens
from trainer.data.counting import kernels
from trainer.errors import InputError

PIECE_TOKENS = 2**19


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
    lines = pc.ascii_split_whitespace(pc.split_pattern(pa.array([text]), "\n").values)
    chunks = lines.values.dictionary_encode()
    if rules.tokenizer == "words":
        pattern, replacement = f"({tokens.WORD_PATTERN})|[^\\p{{L}}\\p{{N}}]+", "\\1 "
    else:
        pattern, replacement = tokens.SPACE_PATTERN, " "
    spaced = _change_where(
        chunks.dictionary,
        pc.invert(pc.ascii_is_alnum(chunks.dictionary)),
        lambda some: pc.replace_substring_regex(some, pattern, replacement),
    )
    return _encode(piece, lines.offsets, chunks.indices, pc.ascii_split_whitespace(spaced), rules)


def encode_tokens(piece: Piece, sentences: list[list[str]], rules: tokens.WordRules) -> pa.Table:
    """Store a piece of tokenized text. Returns each word's count."""
    try:
        lines = pa.array(sentences, pa.list_(pa.string()))
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"Every token must be a string of valid Unicode: {error}") from error
    chunks = lines.values.dictionary_encode()
    starts = np.arange(len(chunks.dictionary) + 1, dtype=np.int32)
    words = pa.ListArray.from_arrays(starts, chunks.dictionary)
    return _encode(piece, lines.offsets, chunks.indices, words, rules)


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


def _encode(
    piece: Piece, line_starts: pa.Array, chunks: pa.Array, split: pa.Array, rules: tokens.WordRules
) -> pa.Table:
    """`split` lists each distinct chunk's words, and some empty strings."""
    kept = pc.not_equal(split.values, "")
    kept_before = np.concatenate([[0], np.cumsum(kept.to_numpy(zero_copy_only=False))])
    chunk_starts = kept_before[split.offsets.to_numpy()]
    words = _normalize(split.values.filter(kept), rules).dictionary_encode()
    positions = chunks.to_numpy()
    stream = np.empty(np.diff(chunk_starts)[positions].sum() + len(line_starts), np.int32)
    size = kernels.expand(
        line_starts.to_numpy(), positions, chunk_starts, words.indices.to_numpy(), stream
    )
    piece.write(words.dictionary, stream[:size])
    counts = np.bincount(stream[:size] + 1, minlength=len(words.dictionary) + 1)[1:]
    return pa.table({"word": words.dictionary, "count": counts})


def _normalize(words: pa.Array, rules: tokens.WordRules) -> pa.Array:
    def normalize(some: pa.Array) -> pa.Array:
        return pa.array(map(rules.normalize, some.to_pylist()), pa.string())

    words = _change_where(words, pc.invert(pc.string_is_ascii(words)), normalize)
    return words if rules.keep_case else pc.ascii_lower(words)


def _change_where(
    strings: pa.Array, where: pa.Array, change: Callable[[pa.Array], pa.Array]
) -> pa.Array:
    return pc.replace_with_mask(strings, where, change(strings.filter(where)))
