"""What a file's name says about its contents."""

import os
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from trainer.storage import PathLike

_COMPRESSIONS = {".gz", ".bz2", ".xz", ".lzma", ".zst", ".lz4", ".zip"}
_KINDS = {
    ".csv": "pairs",
    ".tsv": "pairs",
    ".parquet": "pairs",
    ".mtx": "matrix",
    ".npz": "matrix",
    ".npy": "matrix",
}


def suffix_of(path: PathLike) -> str:
    """The lower-case suffix under any compression: `.csv` for `Plays.CSV.gz`."""
    text = os.fspath(path).lower()
    name = PurePosixPath(urlsplit(text).path if text.startswith(("http:", "https:")) else text)
    return (name.with_suffix("") if name.suffix in _COMPRESSIONS else name).suffix


def kind_of_input(path: PathLike) -> str:
    """`"pairs"`, `"matrix"` or `"text"`, by the file's suffix."""
    return _KINDS.get(suffix_of(path), "text")
