"""Reads lists of identifiers, and the names to show for them."""

from trainer.data.reading.delimited import DelimitedFile
from trainer.data.reading.fields import as_keys
from trainer.data.reading.files import open_text, suffix_of
from trainer.data.reading.options import TableOptions
from trainer.data.reading.records import names_identifiers, open_records
from trainer.errors import InputError
from trainer.store import PathLike


def read_names(
    path: PathLike, *, encoding: str = "utf-8", picked: str | None = None
) -> dict[str, str]:
    """Display names by identifier, from a table's first two columns or those `picked` (ID,NAME)."""
    records = open_records(path, encoding, TableOptions())
    if len(records.names) < 2:
        raise InputError(f"{path} needs two columns: an identifier, and the name to show for it.")
    names: dict[str, str] = {}
    first, second = records.names[:2]
    backwards = first.lower() in ("name", "title") and names_identifiers(second)
    header = backwards or names_identifiers(first)
    positions = [1, 0] if backwards else [0, 1]
    if picked is not None:
        positions = [records.position(column) for column in picked.split(",")]
    for columns, lines in records.read(positions, header):
        keys, shown = (as_keys(cells, records.place(lines)).to_pylist() for cells in columns)
        names.update((key, name) for key, name in zip(keys, shown, strict=True) if key and name)
    return names


def read_key_list(path: PathLike, *, encoding: str = "utf-8") -> list[str]:
    """Identifiers, one a line; from a `.csv` or `.tsv` file, its first column."""
    return _read_columns(path, encoding)[0]


def read_labels(path: PathLike, encoding: str) -> list[str]:
    """A matrix's labels: the column with the fewest repeats, as 10x's `genes.tsv` has several."""
    return max(_read_columns(path, encoding), key=lambda labels: len(set(labels)))


def _read_columns(path: PathLike, encoding: str) -> list[list[str]]:
    with open_text(path, encoding) as stream:
        lines = [key for line in stream if (key := line.strip(" \t\r\n"))]
    if not lines or suffix_of(path) not in (".csv", ".tsv"):
        return [lines]
    text = DelimitedFile(path, encoding, TableOptions())
    columns: list[list[str]] = [[] for _ in range(text.width)]
    for batch, _ in text.batches(skip_header=False):
        for labels, cells in zip(columns, batch, strict=True):
            labels += cells.filter([bool(key) for key in batch[0].to_pylist()]).to_pylist()
    return columns
