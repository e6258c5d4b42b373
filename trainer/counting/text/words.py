"""The first map: a piece of text becomes a stream of word ids, with a vocabulary of its own."""

import dataclasses
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.counting.text import segments
from trainer.counting.text.chunks import Chunks, chunks_of
from trainer.counting.text.kernels import BREAK
from trainer.errors import InputError
from trainer.reading.text import tokens

PIECE_TOKENS = 2**19
"""About how many tokens of a list of sentences make one piece."""

_NO_LETTERS_OR_DIGITS = r"[^\p{L}\p{N}]+"


@dataclasses.dataclass(frozen=True)
class Piece:
    """A numbered piece of the input, stored where every worker can read it."""

    folder: str
    index: int

    def write(self, words: pa.Array, stream: np.ndarray) -> None:
        """Stores the piece's distinct words, and its stream of positions in them or `BREAK`."""
        encoded = pa.DictionaryArray.from_arrays(stream, words, safe=False)
        batch = pa.record_batch({"word": encoded})
        with fsspec.open(self._path, "wb") as file, pa.ipc.new_stream(file, batch.schema) as writer:
            writer.write_batch(batch)

    def read(self) -> tuple[pa.Array, np.ndarray]:
        """The words and the stream that `write` stored."""
        with fsspec.open(self._path, "rb") as file:
            encoded = pa.ipc.open_stream(file.read()).read_next_batch()["word"]
        return encoded.dictionary, encoded.indices.to_numpy()

    @property
    def _path(self) -> str:
        return f"{self.folder}/piece-{self.index}"


def encode_text(piece: Piece, text: str, rules: tokens.WordRules) -> pa.Table:
    """Tokenizes and stores a piece of text. Returns each `word` with its `count`."""
    for old, new in rules.unprinted.items():
        if old in text:  # many times quicker than a `replace` that finds nothing
            text = text.replace(old, new)
    chunks = chunks_of(text)
    spaced = _with_spaces(chunks.distinct, rules)
    if rules.finds_prose:
        is_unspaced, occurrences = segments.find_unspaced(chunks)

        def segment(strings: pa.Array) -> pa.Array:
            runs = _with_spaces(segments.set_apart(strings), rules)
            return pa.array(segments.segmented(runs.to_pylist(), occurrences), pa.string())

        spaced = _change_where(spaced, is_unspaced, segment)
    return _encode(piece, chunks, pc.ascii_split_whitespace(spaced), rules)


def encode_tokens(piece: Piece, sentences: list[list[str]], rules: tokens.WordRules) -> pa.Table:
    """Stores a piece of tokenized text. Returns each `word` with its `count`."""
    try:
        lines = pa.array(sentences, pa.list_(pa.string()))
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"Every token must be a string of valid Unicode: {error}") from error
    encoded = lines.values.dictionary_encode()
    ids = encoded.indices.to_numpy()
    chunks = Chunks(lines.offsets.to_numpy(), ids, encoded.dictionary, np.bincount(ids))
    starts = np.arange(len(chunks.distinct) + 1, dtype=np.int32)
    one_word_each = pa.ListArray.from_arrays(starts, chunks.distinct)
    return _encode(piece, chunks, one_word_each, rules)


def token_pieces(sentences: Iterable[Sequence[str]]) -> Iterator[list[list[str]]]:
    """Groups sentences into pieces. A piece's last sentence goes on in the next piece's first."""
    if isinstance(sentences, Mapping):
        raise InputError("Give a list of sentences, not a dict. Its values() may be what you mean.")
    piece: list[list[str]] = []
    size = 0
    for index, sentence in enumerate(sentences):
        words = _checked_tokens(index, sentence)
        for start in range(0, len(words), PIECE_TOKENS):
            is_mid_sentence = start > 0
            if is_mid_sentence or size >= PIECE_TOKENS:
                # An empty last sentence ends the one before it.
                yield piece if is_mid_sentence else [*piece, []]
                piece = []
                size = 0
            piece.append(words[start : start + PIECE_TOKENS])
            size += len(piece[-1])
    if piece:
        yield piece


def _checked_tokens(index: int, sentence: Any) -> list[str]:
    if type(sentence) is not list:
        if isinstance(sentence, str | bytes | Mapping) or not isinstance(sentence, Iterable):
            raise InputError(
                f"sentences[{index}] is {reprlib.repr(sentence)}. Give each sentence as a list of "
                "strings: split a text, pick a record's field, and drop missing values."
            )
        sentence = list(sentence)
    try:
        "".join(sentence)  # the quickest check of every token's type
    except TypeError:
        for place, token in enumerate(sentence):
            if not isinstance(token, str | bytes):
                raise InputError(
                    f"sentences[{index}][{place}] is {reprlib.repr(token)}. Every token must be "
                    "a string: convert it, or drop it."
                ) from None
    return sentence


def _with_spaces(chunks: pa.Array, rules: tokens.WordRules) -> pa.Array:
    """The chunks with ASCII spaces in the place of all that stands between their words."""
    if rules.tokenizer == "words":
        gap = _NO_LETTERS_OR_DIGITS
        pattern = f"({rules.word_pattern})|{gap}"
        replacement = "\\1 "
    else:
        gap = pattern = tokens.SPACE_PATTERN
        replacement = " "

    def with_spaces(strings: pa.Array) -> pa.Array:
        return pc.replace_substring_regex(strings, pattern, replacement)

    return _change_where(chunks, pc.match_substring_regex(chunks, gap), with_spaces)


def _encode(piece: Piece, chunks: Chunks, split: pa.Array, rules: tokens.WordRules) -> pa.Table:
    """Stores a piece, and returns its words' counts.

    Args:
        split: the list of each distinct chunk's words. Empty strings are skipped.
    """
    is_word = pc.not_equal(split.values, "")
    words_before = np.concatenate([[0], np.cumsum(is_word.to_numpy(zero_copy_only=False))])
    chunk_starts = words_before[split.offsets.to_numpy()]
    chunk_lengths = np.diff(chunk_starts)
    words = _normalize(split.values.filter(is_word), rules).dictionary_encode()
    word_ids = words.indices.to_numpy()

    stream = np.empty(chunks.counts @ chunk_lengths + len(chunks.line_starts), np.int32)
    size = _expand(chunks.line_starts, chunks.ids, chunk_starts, word_ids, stream)
    piece.write(words.dictionary, stream[:size])

    counts = np.bincount(word_ids, np.repeat(chunks.counts, chunk_lengths), len(words.dictionary))
    return pa.table({"word": words.dictionary, "count": counts.astype(np.int64)})


@compiled
def _expand(
    line_starts: Array, chunk_ids: Array, chunk_starts: Array, word_ids: Array, out: Array
) -> int:
    """Replaces each chunk by its words, with `BREAK` between lines. Returns the length written."""
    size = 0
    for line in range(len(line_starts) - 1):
        if line:
            out[size] = BREAK
            size += 1
        for position in range(line_starts[line], line_starts[line + 1]):
            chunk = chunk_ids[position]
            for word in range(chunk_starts[chunk], chunk_starts[chunk + 1]):
                out[size] = word_ids[word]
                size += 1
    return size


def _normalize(words: pa.Array, rules: tokens.WordRules) -> pa.Array:
    """As `rules.normalize`, which only the words beyond ASCII have to go through."""

    def normalize(strings: pa.Array) -> pa.Array:
        encoded = strings.dictionary_encode()
        normalized = pa.array(map(rules.normalize, encoded.dictionary.to_pylist()), pa.string())
        return normalized.take(encoded.indices)

    words = _change_where(words, pc.invert(pc.string_is_ascii(words)), normalize)
    return words if rules.keep_case else pc.ascii_lower(words)


def _change_where(
    strings: pa.Array, where: pa.Array, change: Callable[[pa.Array], pa.Array]
) -> pa.Array:
    if not where.true_count:  # even compiling a pattern takes a while
        return strings
    return pc.replace_with_mask(strings, where, change(strings.filter(where)))
