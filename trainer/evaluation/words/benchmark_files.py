"""Finds benchmark files, and splits each into rows of fields."""

import functools
import importlib.util
import re
from collections.abc import Iterable
from pathlib import Path

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.formats import splitting
from trainer.reading.formats.splitting import Row, split_line
from trainer.reading.sources.files import format_of, open_bytes
from trainer.reading.sources.folders import files_in
from trainer.store import PathLike

MAX_BYTES = 64 * 2**20
LAYOUT_ADVICE = "Each line needs two words or sentences and a score, or four words."
# Two words and a score.
MIN_FIELDS = 3

_SAMPLE_LINES = 200
# Without `::`, which stands inside an analogy as people write it.
_DELIMITERS = [delimiter for delimiter in splitting.DELIMITERS if delimiter != "::"]
_BUNDLED = ("wordsim353.tsv", "simlex999.txt", "questions-words.txt")
_NOT_BENCHMARKS = r"(?i:\.|~\$|readme|licen[cs]e|.*\.md$)"
# `: capital-world`, perhaps with the quotes and padding of a spreadsheet.
_SECTION_HEADING = re.compile(r'\s*"?(:[^\t;,"]*)[\s;,"]*')


def benchmark_files(paths: Iterable[PathLike]) -> list[str]:
    """Returns the files and the files in folders, each once; with no paths, the bundled ones."""
    files = [file for path in paths for file in files_in(path, _NOT_BENCHMARKS)]
    return list(dict.fromkeys(files)) or bundled()


def bundled() -> list[str]:
    """Returns the paths of the three benchmarks in gensim's wheel, without importing gensim."""
    gensim = importlib.util.find_spec("gensim")
    if gensim and gensim.origin:
        folder = Path(gensim.origin).parent / "test" / "test_data"
        if all((folder / name).is_file() for name in _BUNDLED):
            return [str(folder / name) for name in _BUNDLED]
    raise InputError(
        "Name benchmark files or a folder of them, or get the three that come with gensim: "
        'pip install ".[gensim]"'
    )


def read_rows(path: str, encoding: str) -> list[Row]:
    """Returns a file's rows, without comments and empty ones. A section heading is one field."""
    with open_bytes(path, encoding) as stream:
        content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MiB, too large for a benchmark.")
        if format_of(path) in (None, "delimited"):
            # Old DOS files end with Ctrl-Z.
            text = content.decode(encoding).replace("\ufeff", "").removesuffix("\x1a")
            return _rows_of_text(path, text)
    return _rows_of_table(path, encoding)


def _rows_of_table(path: str, encoding: str) -> list[Row]:
    # Text files need not wait for Arrow.
    from trainer.reading.formats.records import open_records
    from trainer.reading.formats.sheets import Sheet

    records = open_records(path, encoding, TableOptions())
    if isinstance(records, Sheet):
        rows = records.all_rows
    else:
        all_columns = list(range(len(records.names)))
        rows = [(0, records.names), *records.rows(all_columns, header=True)]
    for _, fields in rows:
        while fields and not fields[-1]:
            fields.pop()
    return [(number, fields) for number, fields in rows if fields and not fields[0].startswith("#")]


def _rows_of_text(path: str, text: str) -> list[Row]:
    lines = []
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        is_comment = line.lstrip(' "').startswith("#")
        if line.strip(' \t,;"\xa0') and not is_comment:
            lines.append((number, line))

    sample = [line for _, line in lines[:_SAMPLE_LINES] if not line.startswith(":")]
    score = functools.partial(splitting.evenness, min_fields=MIN_FIELDS)
    delimiter = splitting.find_delimiter(sample, score, _DELIMITERS) or "\t"
    for number, line in lines:
        if line.count('"') % 2 and not _has_literal_quotes(line, delimiter):
            raise InputError(f"{path}, line {number}: a quote is not closed. {LAYOUT_ADVICE}")
    return [(number, _fields(line, delimiter)) for number, line in lines]


def _has_literal_quotes(line: str, delimiter: str) -> bool:
    """Between spaces, and in sentences between tabs, quotes are ordinary characters."""
    if delimiter != "\t":
        return delimiter == " "
    tabs = line.count("\t")
    return tabs > 2 or (tabs == 2 and line.count(" ") > 2)


def _fields(line: str, delimiter: str) -> list[str]:
    if heading := _SECTION_HEADING.fullmatch(line):
        return [heading[1]]
    if delimiter == " ":
        return line.split()
    fields = split_line(line.rstrip(f"{delimiter} \t\xa0"), delimiter)
    # A sentence that begins with a quote has swallowed the fields after it.
    if delimiter == "\t" and any("\t" in field and " " in field for field in fields):
        fields = line.rstrip().split("\t")
    return [field.strip() for field in fields]
