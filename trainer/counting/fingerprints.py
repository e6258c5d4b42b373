"""Recognizes an input that has been counted before, so that an update can safely be repeated.

Counts keep a fingerprint of each file's bytes, which finds that file among others and under any
name. They also keep one of each run's whole content, which needs no file: it finds the same table
in a frame, or the same text in a pipe.
"""

import codecs
import contextlib
import contextvars
import dataclasses
import hashlib
import logging
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Self

import fsspec.utils
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.counting.counts import Counts
from trainer.counting.inputs import as_paths
from trainer.errors import EmptyInputError, InputError
from trainer.reading.report import describe
from trainer.reading.sources.files import open_bytes
from trainer.reading.sources.folders import (
    NO_TABLES,
    NO_TEXTS,
    can_be_read_twice,
    digest_of,
    files_in,
    partitions_of,
)
from trainer.store import PathLike
from trainer.store.failures import explaining
from trainer.store.paths import is_remote
from trainer.store.systems import locate_file

if TYPE_CHECKING:
    from trainer.counting.tables.lines import TableLines

_FILE = "inputs.npy"
_RECORD = np.dtype([("name", "<u8"), ("size", "<u8"), ("digest", "<u8")])
# A file with nothing but a byte-order mark and line ends is smaller than this, even compressed.
_BLANK_BYTES = 256
# Unpacking a larger file a second time would slow its counting.
_MOST_UNPACKED_BYTES = 2**23
_CELLS_AT_ONCE = 2**18
# Any odd number whose bits look random will do. This is 2**64 over the golden ratio.
_MIXER = np.uint64(0x9E3779B97F4A7C15)

logger = logging.getLogger(__name__)


class Fingerprint(NamedTuple):
    """A hash of a local file's name or else 0, a size in bytes, cells or words, and a hash."""

    name: int
    size: int
    digest: int


# Within `hashing_once`, what `_forms_of` has given for each file and column.
_hashed = contextvars.ContextVar[dict[tuple[str, str | None], list[Fingerprint]]]("hashed")


@dataclasses.dataclass(frozen=True)
class Inputs:
    """The fingerprints of all that some counts hold, oldest first."""

    fingerprints: tuple[Fingerprint, ...] = ()

    @classmethod
    def of(cls, counts: Counts | None) -> Self:
        """Those that the counts keep. The counts of version 0.2 and before have none."""
        return cls.from_array(counts.array(_FILE) if counts and counts.has_file(_FILE) else None)

    @classmethod
    def from_array(cls, array: np.ndarray | None) -> Self:
        """The inverse of `to_array`."""
        return cls(() if array is None else tuple(map(Fingerprint._make, array.tolist())))

    def to_array(self) -> np.ndarray:
        """One record for each fingerprint."""
        return np.array(list(self.fingerprints), _RECORD)

    def write(self, folder: Path) -> None:
        """Stores them in a folder of counts that is being written."""
        np.save(folder / _FILE, self.to_array())

    def with_files(self, source: "Source") -> Self:
        """With the files of a source, if it has any."""
        added = []
        for file in source.files():
            forms = _forms_of(file, source.salt_of(file), _MOST_UNPACKED_BYTES)
            if forms and forms[0].size:
                added += forms
        return type(self)((*self.fingerprints, *added))

    def with_content(self, content: Fingerprint) -> Self:
        """With one run's whole content.

        Raises:
            EmptyInputError: if that is among them already.
        """
        if content in self.fingerprints:
            raise EmptyInputError("The model has had exactly this data before.")
        return type(self)((*self.fingerprints, content))

    def new_part_of(self, source: "Source", may_grow: bool = False) -> Any:
        """What to read of a source: all but the files that are among these inputs.

        Args:
            may_grow: whether the reader itself leaves out what a longer version of a file repeats.

        Raises:
            EmptyInputError: if no file is left.
            InputError: for a file that has grown at its end since it was counted.
        """
        known = {(size, digest) for _, size, digest in self.fingerprints}
        latest_by_name = {each.name: each for each in self.fingerprints if each.name}
        new, repeated = [], []
        for file in source.files():
            salt = source.salt_of(file)
            forms = _forms_of(file, salt, np.inf)
            # A model may have had the file outside its partition, or stored no partition with it.
            unsalted = [] if salt == source.column else _forms_of(file, source.column, np.inf)
            if any((size, digest) in known for _, size, digest in forms + unsalted):
                repeated.append(file)
                continue
            if forms and forms[0].name in latest_by_name and not may_grow:
                _refuse_if_grown(file, salt, latest_by_name[forms[0].name])
            new.append(file)
        if not repeated:
            return source.given
        if not new:
            raise EmptyInputError(f"The model has had {describe(repeated)} before.")
        logger.info("Left out %s, which the model has had before.", describe(repeated))
        return new


@dataclasses.dataclass(frozen=True)
class Source:
    """An input, with what decides which of its files are read, and what is read of them.

    Attributes:
        given: paths, or anything in memory.
        skipped: as `files_in` takes it.
        column: the column of text that is read, as another one is another input.
    """

    given: Any
    skipped: str = NO_TABLES
    column: str | None = None

    @classmethod
    def of_text(cls, given: Any, column: str | None) -> Self:
        """Plain text, or a column of tables."""
        return cls(given, NO_TEXTS if column is None else NO_TABLES, column)

    def files(self) -> list[str]:
        """Those of its paths; none if it is in memory."""
        return [file for path in as_paths(self.given) for file in files_in(path, self.skipped)]

    def salt_of(self, file: str) -> str | None:
        """What besides its bytes makes a file's data: the `column`, or a table's partitions."""
        is_table = self.column is None and self.skipped == NO_TABLES
        return str(partitions) if is_table and (partitions := partitions_of(file)) else self.column

    def without_blanks(self) -> Self:
        """Without the empty files and folders that a day without data leaves.

        Raises:
            EmptyInputError: if it has nothing else.
        """
        paths = as_paths(self.given)
        kept: list[PathLike] = []
        for path in paths:
            with contextlib.suppress(EmptyInputError):
                files = files_in(path, self.skipped)
                filled = [file for file in files if not _is_blank(file)]
                kept += [path] if filled == files else filled
        if paths and not kept:
            raise EmptyInputError(f"There is no data in {describe(paths)}.")
        return self if kept == paths else dataclasses.replace(self, given=kept)


@contextlib.contextmanager
def hashing_once() -> Iterator[None]:
    """Within the block, a file keeps the fingerprints that it had when it was first hashed."""
    token = _hashed.set({})
    try:
        yield
    finally:
        _hashed.reset(token)


def of_table(table: "TableLines") -> Fingerprint:
    """The same for the same lines in any order, unless they are sequences."""
    key_hashes = [
        np.fromiter(map(_hash_of, keys), np.uint64, len(keys))
        for keys in (table.row_keys, table.column_keys)
    ]
    numbers = ("value", "time") if table.is_dated else ("value",)
    if table.is_sequence:
        numbers = ("position",)
    sums = table.lines.map("Taking a fingerprint", _sum_over_lines, key_hashes, numbers)
    return Fingerprint(0, len(table.lines), sum(sums) % 2**64)


def of_words(totals: pa.Table) -> Fingerprint:
    """Of a text, from the `count` of each `word`."""
    ordered = totals.take(pc.sort_indices(totals["word"]))
    words = pa.LargeListArray.from_arrays([0, len(ordered)], ordered["word"].combine_chunks())
    joined = pc.binary_join(words, pa.scalar("\n", words.type.value_type))[0]
    counts = ordered["count"].to_numpy().astype(np.int64)
    digest = hashlib.sha256(joined.as_buffer())
    digest.update(counts)
    return Fingerprint(0, int(counts.sum()), _shortened(digest.digest()))


def _is_blank(file: str) -> bool:
    if not can_be_read_twice(file):
        return False
    system, inner = locate_file(file)
    with explaining("read", file):
        if system.size(inner) >= _BLANK_BYTES:
            return False
    with open_bytes(file) as stream:
        start = stream.read(_BLANK_BYTES)
    is_whole = len(start) < _BLANK_BYTES
    return is_whole and start.removeprefix(codecs.BOM_UTF8).strip() in (b"", b"[]")


def _forms_of(file: str, column: str | None, most_unpacked_bytes: float) -> list[Fingerprint]:
    """A file's fingerprint, if it has one, and then that of what it holds if it is compressed."""
    hashed = _hashed.get({})
    if (file, column) not in hashed:
        forms = [stored] if (stored := _of_file(file, column)) else []
        if stored and stored.size < most_unpacked_bytes:
            forms += _of_unpacked(file, column)
        hashed[file, column] = forms
    return hashed[file, column]


def _of_file(file: str, column: str | None, most_bytes: float = np.inf) -> Fingerprint | None:
    """`None` for a pipe or a web address. An object store's file is known by the store's tag."""
    if not can_be_read_twice(file):
        return None
    system, inner = locate_file(file)
    with explaining("read", file):
        if is_remote(file):
            digest = hashlib.sha256(f"{column} {system.checksum(inner)}".encode())
            return Fingerprint(0, system.size(inner), _shortened(digest.digest()))
        with system.open(inner, "rb") as stream:
            return _of_stream(stream, os.path.basename(inner), column, most_bytes)


def _of_unpacked(file: str, column: str | None) -> list[Fingerprint]:
    """That of what a local file holds, if it is compressed. Rotating a log compresses it."""
    if is_remote(file) or not fsspec.utils.infer_compression(file):
        return []
    with open_bytes(file) as stream:
        return [_of_stream(stream, os.path.splitext(os.path.basename(file))[0], column, np.inf)]


def _of_stream(stream: IO[bytes], name: str, column: str | None, most_bytes: float) -> Fingerprint:
    size, digest = digest_of(stream, column or "", most_bytes)
    return Fingerprint(_hash_of(name), size, _shortened(digest))


def _refuse_if_grown(file: str, column: str | None, earlier: Fingerprint) -> None:
    if _of_file(file, column, most_bytes=earlier.size) == earlier:
        raise InputError(
            f"The model has the first {earlier.size:,} bytes of {file} already, and would count "
            "them twice. Give only what has been added since, or train on the whole file."
        )


def _hash_of(text: str) -> int:
    data = text.encode("utf-8", "surrogatepass")
    return zlib.crc32(data) << 32 | zlib.adler32(data)


def _sum_over_lines(
    lines: np.ndarray, key_hashes: Sequence[np.ndarray], numbers: Sequence[str]
) -> int:
    """`_sum_of_hashes` of the lines' keys, and of their fields that `numbers` names."""
    total = 0
    for start in range(0, len(lines), _CELLS_AT_ONCE):
        part = lines[start : start + _CELLS_AT_ONCE]
        fields = [key_hashes[0][part["row"]], key_hashes[1][part["column"]]]
        total += _sum_of_hashes([*fields, *(part[name].view(np.uint64) for name in numbers)])
    return total


def _sum_of_hashes(fields: Sequence[np.ndarray]) -> int:
    """Hashes each record of some `[records]` uint64 fields, and sums those modulo 2**64."""
    hashes = np.zeros(len(fields[0]), np.uint64)
    for field in fields:
        hashes = (hashes ^ field ^ (field >> np.uint64(32))) * _MIXER
        hashes ^= hashes >> np.uint64(29)
    return int(hashes.sum())


def _shortened(digest: bytes) -> int:
    return int.from_bytes(digest[:8])
