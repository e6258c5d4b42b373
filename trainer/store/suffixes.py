"""What a file's name promises of its content, so that nothing else is written under it."""

import os
from collections.abc import Collection

from trainer.errors import InputError
from trainer.store.paths import PathLike, file_name

COMPRESSED = (".gz", ".bz2", ".xz", ".lzma", ".zst", ".lz4", ".zip")
"""The suffixes of the compressed files that are read and written."""

# Other programs choose their reader by these. Any other suffix, such as .dat, promises nothing.
_FORMATS = {
    *(".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xml", ".html", ".htm", ".yaml", ".yml"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers", ".pdf", ".docx", ".png", ".svg"),
    *(".parquet", ".pq", ".feather", ".arrow", ".orc", ".avro", ".sqlite", ".sqlite3", ".duckdb"),
    *(".db", ".sql", ".rds", ".rdata", ".dta", ".sav", ".mat", ".npy", ".npz", ".mtx", ".h5"),
    *(".hdf5", ".pkl", ".pickle", ".joblib", ".pt", ".pth", ".safetensors", ".keras", ".onnx"),
    *(".tflite", ".pb", ".tfrecord", ".kv", ".tar", ".tgz", ".7z", ".rar", ".br", ".sz"),
    *(".snappy", ".z", ".zstd", ".gzip", ".bzip2"),
}


def split_suffixes(path: PathLike) -> tuple[str, str]:
    """Returns `(".csv", ".gz")` for `Plays.CSV.gz`. Either may be empty."""
    stem, last = os.path.splitext(file_name(path).lower())
    return (os.path.splitext(stem)[1], last) if last in COMPRESSED else (last, "")


def check_file_name(path: PathLike, suffixes: Collection[str], remedy: str) -> None:
    """Refuses a name that promises another format than the one that is to be written.

    Args:
        path: the file to write.
        suffixes: those that the content may go by.
        remedy: a sentence that says what to name the file instead.
    """
    suffix, _ = split_suffixes(path)
    if suffix in _FORMATS and suffix not in suffixes:
        raise InputError(f"Cannot write {path}: it would not be a {suffix} file. {remedy}")


def check_folder_name(path: PathLike) -> None:
    """Refuses a name for a new folder that promises a file, such as `model.zip`."""
    _, suffix = os.path.splitext(file_name(path).lower())
    if suffix in _FORMATS or suffix in COMPRESSED:
        raise InputError(
            f"Cannot write {path}: it would be a folder, not a {suffix} file. "
            "Leave that suffix out."
        )
