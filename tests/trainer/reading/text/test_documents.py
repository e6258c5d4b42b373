"""Pages, RTF and subtitles count as their text. Limits hold, and no input breaks a parser."""

import gzip
import json
import random
import subprocess
import sys

import pandas as pd
import pytest

import trainer
from tests.trainer import samples
from tests.trainer.reading.prose import pairs_of, read_pairs
from tests.trainer.reading.text.test_markup import MARKED_UP, STAMPS
from trainer.reading.text.streaming import text_pieces
from trainer.reading.text.tokens import WordRules

LINES = ["The café isn't open", "Мир is far away", "Come back tomorrow"]
_FONTS = r"{\fonttbl{\f0\fswiss\fcharset0 Arial;}{\f1\fcharset204{\*\panose 02}Arial Cyr;}}"
DOCUMENTS = {
    "page.txt": """<!-- saved -->\n<!DOCTYPE html>\n<html lang="en"><head><meta charset=utf-8>
        <title>The caf&eacute; isn&#39;t open</title><style>p > b { color: red }</style>
        <script>let x = "<p>no</p>";</script></head><body><p hidden-x>Мир <x-y>is</x-y>
        far <a href="/a?b>c">aw</a>ay<td nowrap>Come back&nbsp;tomorrow</body></html>""",
    "fragment.HTM": "<h1>The café\nisn't open</h1>Мир is far away<br>Come\nback tomorrow",
    "page.xhtml": '<?xml version="1.0"?>\n<html xmlns="x">\n<p>{}</p><p>{}</p>{}'.format(*LINES),
    "word.rtf": rf"{{\rtf1\ansi\ansicpg1252{_FONTS}{{\info{{\author Jo}}}}\f0 The caf\'e9 isn"
    + "\\rquote t op\nen\\par\n"
    + r"{\f1\'cc\'e8\'f0} is {\b far} {\pict\pngblip " + "89ab" * 99 + r"}away\par "
    + r'{\field{\*\fldinst{HYPERLINK "x.html"}}{\fldrslt Come back}} tomorrow}',
    "mac.txt": "{\\rtf1\\uc0 The caf\\u233  isn't open\\\n\\u1052\\u1080\\u1088  is far away"
    + "\\u-10179\\u-8704\\\nCome back tomorrow}",
    "film.srt": "\ufeff1\r\n00:00:01,000 --> 00:00:02,000\r\nThe café\r\nisn't <i>open</i>\r\n \r\n"
    + "2\r\n00:00:03,000 --> 00:00:04,000\r\n{\\an8}Мир is far away\r\n\r\n"
    + "3\r\n00:00:05,000 --> 00:00:06,000\r\nCome back tomorrow",
    "film.vtt": "WEBVTT\nKind: captions\n\nNOTE by Jo\n\n"
    + "".join(f"cue\n00:01.000 --> 00:02.000 align:start\n<v Jo>{line}\n\n" for line in LINES),
    "film.ass": "[Script Info]\nTitle: Film\n\n[Events]\nFormat: Layer, Start, End\n"
    + "".join(f"Dialogue: 0,0:00:01.00,0:00:02.00,Main,Jo,0,0,0,,{{\\i1}}{x}\n" for x in LINES),
}  # fmt: skip


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_counts_as_its_text(write, caplog, name):
    assert read_pairs(write(name, DOCUMENTS[name])) == pairs_of(LINES)
    assert not caplog.records


def test_a_cell_may_hold_a_document():
    frame = pd.DataFrame({"note": [DOCUMENTS["page.txt"], DOCUMENTS["word.rtf"]]})
    assert read_pairs(frame, text_column="note") == pairs_of(LINES * 2)


def test_damaged_rtf_is_named(write):
    with pytest.raises(trainer.InputError, match=r"a\.rtf is damaged RTF"):
        read_pairs(write("a.rtf", r"{\rtf1 one \u99999999 two}"))


def test_a_folder_s_attachments_are_skipped_with_a_notice(write, tmp_path, caplog):
    write("notes/a.md", "\n".join(LINES[:2]))
    write("notes/sub/b", LINES[2])
    write("notes/cat.JPG", b"\xff\xd8\xff\xe0 salt")
    write("notes/plan.svg", "<svg><text>salt tea</text></svg>")
    write("notes/scan.pdf", "%PDF-1.4 salt tea")
    write("notes/sub/cache.xyz", b"\xfe\x01\0\0\0\0")
    assert read_pairs(tmp_path / "notes") == pairs_of(LINES)
    assert "cat.JPG and 3 more" in caplog.text
    with pytest.raises(trainer.InputError, match="holds no plain text"):
        read_pairs(write("scans/a.pdf", "%PDF-1.4").parent)
    write("notes/c.txt", "café".encode("cp1252"))
    with pytest.raises(trainer.InputError, match=r"c\.txt is not utf-8"):
        read_pairs(tmp_path / "notes")


def test_shuffled_markup_gives_text_or_an_input_error(tmp_path):
    parts = [*DOCUMENTS.values(), *MARKED_UP, *STAMPS, "北京\n", "\\bin9", "a-\n", "1,2\t3\n" * 9]
    generator = random.Random(0)
    rules = WordRules("words", plain_letters=True, plain_prose=True)
    outcomes = set()
    for _ in range(200):
        text = generator.choice(parts)
        for part in generator.choices(parts, k=4):
            cut, start = generator.randrange(len(text)), generator.randrange(len(part))
            text = text[:cut] + part[start : start + generator.randint(1, 60)] + text[cut + 1 :]
        (tmp_path / "a.txt").write_text(text * generator.choice([1, 9]), "utf-8")
        try:
            "".join(text_pieces([tmp_path / "a.txt"], "utf-8", False, rules)).encode()
            outcomes.add("text")
        except trainer.InputError:
            outcomes.add("refusal")
    assert outcomes == {"text", "refusal"}


_UNDER_A_CAP = """
import json, resource, sys, psutil, trainer
model = trainer.load(sys.argv[1])
trainer.count_tokens([["a", "b"]], min_count=1, threads=1)
cap = psutil.Process().memory_info().data + 2**29
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
for command, path in json.loads(sys.argv[2]):
    try:
        if command == "search":
            model.search(path, "king")
        else:
            print(*trainer.count_text(path, min_count=1, threads=1).rows.keys)
    except trainer.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds to a cap on memory")
def test_input_past_a_limit_is_refused_in_little_memory(write):
    def gigabytes(name, start, repeated):
        return write(name, gzip.compress(start) + gzip.compress(repeated * 2**20) * 2048)

    word = gigabytes("word.gz", b"", b"a")
    cases = [
        ("count", word, "4,194,304 characters without a space"),
        ("search", word, "line 1: the text has more than 5,000,000"),
        ("count", gigabytes("page.gz", b"<html>\n", b"a "), "30,000,000 characters"),
        ("count", write("deep.rtf", r"{\rtf1 " + "{" * 2**23), "nests more than 1,000"),
        ("count", write("deep.html", "<div>" * 2**18 + "very deep"), "deep very"),
    ]
    arguments = samples.text_model(), json.dumps([(case[0], str(case[1])) for case in cases])
    printed = subprocess.check_output([sys.executable, "-c", _UNDER_A_CAP, *arguments], text=True)
    for (_, _, expected), line in zip(cases, printed.splitlines(), strict=True):
        assert expected in line
