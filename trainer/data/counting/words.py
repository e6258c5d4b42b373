"""The first map: a piece of text becomes a stream of numbers, with a vocabulary of its own.

Text is cut at spaces first, so that the costly rules run once for each distinct chunk.
"""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.data import tokens
from trainer.data.counting import kernels
from trainer.data.counting.options import TextOptions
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


def encode_text(piece: Piece, text: str, options: TextOptions) -> pa.Table:
    """Tokenize and store a piece of text. Returns each word's count."""
    lines = pc.ascii_split_whitespace(pc.split_pattern(pa.array([text]), "\n").values)
    chunks = lines.values.dictionary_encode()
    if options.tokenizer == "words":
        pattern, replacement = f"({tokens.WORD_PATTERN})|[^\\p{{L}}\\p{{N}}]+", "\\1 "
    else:
        pattern, replacement = tokens.SPACE_PATTERN, " "
    spaced = _change_where(
        chunks.dictionary,
        pc.invert(pc.ascii_is_alnum(chunks.dictionary)),
        lambda some: pc.replace_substring_regex(some, pattern, replacement),
    )
    return _encode(piece, lines.offsets, chunks.indices, pc.ascii_split_whitespace(spaced), options)


def encode_tokens(piece: Piece, sentences: list[list[str]], options: TextOptions) -> pa.Table:
    """Store a piece of tokenized text. Returns each word's count."""
    try:
        lines = pa.array(sentences, pa.list_(pa.string()))
    except pa.ArrowException as error:
        raise InputError(f"Every token must be a string: {error}") from error
    if lines.values.null_count:
        raise InputError("Every token must be a string, not None.")
    chunks = lines.values.dictionary_encode()
    starts = np.arange(len(chunks.dictionary) + 1, dtype=np.int32)
    words = pa.ListArray.from_arrays(starts, chunks.dictionary)
    return _encode(piece, lines.offsets, chunks.indices, words, options)


def token_pieces(sentences: Iterable[Sequence[str]]) -> Iterator[list[list[str]]]:
    """Group sentences into pieces. A piece's last sentence goes on in the next piece's first."""
    piece: list[list[str]] = []
    size = 0
    for sentence in sentences:
        if isinstance(sentence, str | bytes):
            raise InputError("Give each sentence as a list of tokens, not as one string.")
        rest = list(sentence)
        for start in range(0, len(rest), PIECE_TOKENS):
            if start or size >= PIECE_TOKENS:
                yield piece if start else [*piece, []]
                piece, size = [], 0
            piece.append(rest[start : start + PIECE_TOKENS])
            size += len(piece[-1])
    if piece:
        yield piece


def _encode(
    piece: Piece, line_starts: pa.Array, chunks: pa.Array, split: pa.Array, options: TextOptions
) -> pa.Table:
    """`split` lists each distinct chunk's words, and some empty strings."""
    kept = pc.not_equal(split.values, "")
    kept_before = np.concatenate([[0], np.cumsum(kept.to_numpy(zero_copy_only=False))])
    chunk_starts = kept_before[split.offsets.to_numpy()]
    words = _normalize(split.values.filter(kept), options).dictionary_encode()
    positions = chunks.to_numpy()
    stream = np.empty(np.diff(chunk_starts)[positions].sum() + len(line_starts), np.int32)
    size = kernels.expand(
        line_starts.to_numpy(), positions, chunk_starts, words.indices.to_numpy(), stream
    )
    piece.write(words.dictionary, stream[:size])
    counts = np.bincount(stream[:size] + 1, minlength=len(words.dictionary) + 1)[1:]
    return pa.table({"word": words.dictionary, "count": counts})


def _normalize(words: pa.Array, options: TextOptions) -> pa.Array:
    def normalize(some: pa.Array) -> pa.Array:
        rules = tokens.WordRules.among(dataclasses.asdict(options))
        return pa.array(map(rules.normalize, some.to_pylist()), pa.string())

    words = _change_where(words, pc.invert(pc.string_is_ascii(words)), normalize)
    return words if options.keep_case else pc.ascii_lower(words)


def _change_where(
    strings: pa.Array, where: pa.Array, change: Callable[[pa.Array], pa.Array]
) -> pa.Array:
    return pc.replace_with_mask(strings, where, change(strings.filter(where)))
