"""A file that is given twice, under any name, counts once."""

import gzip

import pytest

from tests.trainer.reading.conftest import read_cells, read_words

pytestmark = pytest.mark.quick

TABLE = "user,item,plays\nann,tea,3\n"
KINDS = {
    "table": ("csv", TABLE, read_cells, {("ann", "tea"): 3}),
    "log": (
        "csv",
        "user,item,when\nann,tea,2024-01-31\n",
        lambda files: read_cells(files, time="when"),
        {("ann", "tea"): 1},
    ),
    "text": ("txt", "green tea\n", read_words, {"green": 1, "tea": 1}),
    "column": (
        "csv",
        "id,text\n1,green tea\n",
        lambda files: read_words(files, text_column="text"),
        {"green": 1, "tea": 1},
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_same_file_a_link_and_a_copy_count_once(write, kind):
    suffix, content, read, expected = KINDS[kind]
    path = write(f"all/a.{suffix}", content)
    copy = write(f"all/a (1).{suffix}", content)
    packed = write(f"b.{suffix}.gz", gzip.compress(content.encode()))
    link = packed.with_name(f"link.{suffix}")
    link.symlink_to(path)
    for files in ([path, path], [path, link, copy, packed], [path.parent, path]):
        assert read(files) == expected


def test_files_that_differ_only_at_their_ends_both_count(write):
    start = TABLE + "bo,jam,1\n" * 1000
    files = [write(f"{n}.csv", f"{start}cy,tea,{n}\n") for n in (1, 2)]
    assert read_cells(files) == {("ann", "tea"): 6, ("bo", "jam"): 2000, ("cy", "tea"): 3}
