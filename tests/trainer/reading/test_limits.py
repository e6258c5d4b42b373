"""Whatever a file holds, reading it gives a result or an `InputError`, in bounded memory."""

import contextlib
import gzip
import json
import random
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from trainer import InputError
from trainer.evaluation.words.vector_files import read_vectors
from trainer.reading.tables.labels import read_key_list, read_names
from trainer.reading.tables.numbers import ObservationReader
from trainer.reading.tables.opening import open_table

SEEDS = {
    "t.csv": 'Sales\n\nuser,item,n\nann,"x, y",3\nbo,"[1, 2]",1.5\ncy,z,2\nTotal,,6.5\n(3 rows)\n',
    "t.txt": "x y\na 1 2\nb 3 4\n",
    "t.tsv": 'u\t["a", "b"]\nv\t[1 2]\n',
    "t.json": '[{"u": 1, "i": {"k": ["a", "b"]}},\n {"u": 2, "i": {"k": ["\\u00e9"]}}]',
    "t.jsonl": '["a", "b", 1]\n["c", null]\n',
    "t.xls": "<table><tr><th>u<th>i<tr><td>1<td>2<br></td></tr><tr><td>3<td>4</table>",
    "t.vec": "2 2\na 1 2\nb 3 4\n",
}
NOISE = [*"\",;\t |\n\r[]{}'\\<>:#-.0é²\0\ufeff", "::", "\\ud83d", "<td>", "<table>", "<![", "null"]
READERS = [
    lambda path: list(open_table(path, input="pairs")),
    lambda path: list(open_table(path, input="lists")),
    lambda path: list(open_table(path, input="baskets")),
    lambda path: open_table(path, input="matrix"),
    lambda path: ObservationReader(path, "1").by_group(),
    lambda path: read_vectors(str(path), "utf-8", None),
    read_names,
    read_key_list,
]

UNDER_A_CAP = """
import json, resource, sys, psutil, pyarrow
from trainer import InputError, count_table
from trainer.evaluation.words.vector_files import read_vectors
from trainer.reading.tables.labels import read_key_list

count_table(pyarrow.table({"u": [1], "i": [2]}))
cap = psutil.Process().memory_info().data + 2**30
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
readers = {"vectors": lambda path: read_vectors(path, "utf-8", None), "labels": read_key_list}
for path, kind in json.loads(sys.argv[1]):
    try:
        readers[kind](path) if kind in readers else count_table(path, input=kind)
    except InputError as error:
        print(error)
"""


@pytest.mark.parametrize("name", SEEDS)
def test_a_damaged_file_gives_a_result_or_an_input_error(write, name):
    generator = random.Random(name)
    for _ in range(30):
        text = SEEDS[name]
        for _ in range(generator.randint(1, 5)):
            start = generator.randrange(len(text) + 1)
            end = start + generator.choice([0, 0, 1, 3, 20])
            text = text[:start] + generator.choice(["", *NOISE]) + text[end:]
        for read in READERS:
            with contextlib.suppress(InputError):
                read(write(name, text))


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_input_past_a_limit_is_refused_under_a_cap_on_memory(write, tmp_path):
    def endless(name, start, unit=b"x"):
        """It unpacks to 4 GB."""
        return write(
            name, gzip.compress(start) + gzip.compress(unit * (2**22 // len(unit))) * 2**10
        )

    with zipfile.ZipFile(
        tmp_path / "cell.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as book:
        book.writestr("xl/sharedStrings.xml", b"<t>" + b"x" * 2**26)
    repeated = pa.DictionaryArray.from_arrays([0] * 100, ["x" * (2**25 + 1)])
    long_field = pa.table({"u": range(100), "i": repeated})
    pq.write_table(
        long_field, tmp_path / "field.parquet", store_schema=False, write_statistics=False
    )
    deep = json.loads('{"a": ' * 70 + "1" + "}" * 70)
    pq.write_table(pa.Table.from_pylist([deep]), tmp_path / "deep.parquet", store_schema=False)
    line = endless("line.txt.gz", b"a 1 2\n")
    fields = write("fields.csv", "1," * 2**21)
    cases = [
        *((line, kind) for kind in ("pairs", "matrix", "lists", "labels", "vectors")),
        *((fields, kind) for kind in ("matrix", "baskets")),
        (write("quote.csv", '1,2\n3,4\n5,"' + ("x" * 999 + "\n") * 2**16), "pairs"),
        (endless("record.json.gz", b'[{"a": "'), "pairs"),
        (write("deep.jsonl", json.dumps(deep)), "pairs"),
        (write("deeper.json", "[" * 10**6), "baskets"),
        *((tmp_path / name, "pairs") for name in ("cell.xlsx", "field.parquet", "deep.parquet")),
    ]
    command = [sys.executable, "-c", UNDER_A_CAP, json.dumps(cases, default=str)]
    messages = subprocess.check_output(command, text=True).replace(str(tmp_path), "").splitlines()
    assert [message for message in messages if "limit" not in message] == []
    assert len(messages) == len(cases)
