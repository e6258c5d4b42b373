"""Wrapped prose counts as a paragraph a line. Any other line still ends a window."""

import random
import re
import textwrap

import pandas as pd
import pytest

import trainer
from tests.trainer.reading.prose import pairs_of, paragraphs, read_pairs, sentences

pytestmark = pytest.mark.quick

PARAGRAPHS = paragraphs(30)


def wrapped(width, between="\n\n", texts=PARAGRAPHS, **options):
    return between.join(textwrap.fill(text, width, **options) for text in texts) + "\n"


def hyphenated(hyphen):
    """As a typesetter's: a long word may be cut after its fifth letter."""
    texts = [re.sub(r"\b([a-z]{5})([a-z]{4,})", r"\1~ \2", text) for text in PARAGRAPHS]
    return wrapped(60, texts=texts).replace("~\n", f"{hyphen}\n").replace("~ ", "")


WRAPPED = {
    "book": wrapped(70),
    "narrow": wrapped(34),
    "windows": wrapped(100).replace("\n", "\r\n"),
    "double spaced": wrapped(70).replace("\n", "\n\n"),
    "flowed mail": wrapped(66).replace("\n", " \n"),
    "quoted mail": wrapped(72, "\n>\n", initial_indent="> ", subsequent_indent="> "),
    "first lines indented": wrapped(64, "\n", initial_indent="    "),
    "list": wrapped(76, "\n", initial_indent="- ", subsequent_indent="  "),
    "hyphens": hyphenated("-"),
    "soft hyphens": hyphenated("\xad"),
    "no sentences": wrapped(80, texts=[re.sub("[.!?]", "", text).lower() for text in PARAGRAPHS]),
}
_OPEN = [sentence[:-1].lower() for sentence in sentences(200)]
_pick = random.Random(0).choices
UNWRAPPED = {
    "sentences": sentences(200),
    "sentences of one length": [line for line in sentences(900) if 38 <= len(line) <= 42],
    "paragraphs": PARAGRAPHS,
    "titles": _OPEN,
    "titles by length": sorted((line for line in _OPEN if 38 <= len(line) <= 40), key=len),
    "rows of tokens": [" ".join(_pick(["oak", "elm", "ash", "pine"], k=12)) for _ in range(99)],
    "posts": [" ".join(sentences(1 + n % 3, n))[:-1].replace("The", "the") for n in range(99)],
    "headlines": [f"so! Look, {line}" for line in _OPEN if 34 <= len(line) <= 46],
    "spaced titles": [f"{line}\n" for line in _OPEN],
    "verse": [
        f"{first} And {second}," for first, second in zip(sentences(40), _OPEN, strict=False)
    ],
}


@pytest.mark.parametrize("name", WRAPPED)
def test_wrapped_prose_counts_as_its_paragraphs(write, caplog, name):
    assert read_pairs(write("a.txt", WRAPPED[name])) == pairs_of(PARAGRAPHS)
    assert not caplog.records


@pytest.mark.parametrize("name", UNWRAPPED)
def test_other_lines_still_end_a_window(write, name):
    assert read_pairs(write("a.txt", "\n".join(UNWRAPPED[name]))) == pairs_of(UNWRAPPED[name])


def test_a_book_of_several_pieces_loses_no_pair(write, monkeypatch):
    monkeypatch.setattr(
        "trainer.reading.text.streaming.PIECE_CHARACTERS", len(WRAPPED["book"]) // 3 + 1
    )
    assert read_pairs(write("a.txt", WRAPPED["book"])) == pairs_of(PARAGRAPHS)


def test_a_heading_stays_apart_and_verbatim_keeps_all_lines(write):
    path = write("a.txt", f"First Chapter\n{WRAPPED['narrow']}")
    assert read_pairs(path) == pairs_of(["First Chapter", *PARAGRAPHS])
    assert read_pairs(path, verbatim=True) == pairs_of(path.read_text().splitlines())


def test_chinese_is_joined_without_a_space(write):
    text = "学生喜欢在图书馆学习历史。医生每天坐火车去医院工作。" * 9
    lines = re.findall(".{1,23}", text)
    assert read_pairs(write("a.txt", "\n".join(lines))) == read_pairs(write("b.txt", text))


def test_wrapped_cells_keep_their_periods():
    mails = [wrapped(50, texts=PARAGRAPHS[:15]), "<p>One</p><p>two</p>", wrapped(72)]
    frame = pd.DataFrame({"body": mails, "year": [2001, 2001, 2002]})
    expected = [*PARAGRAPHS[:15], "One", "two", *PARAGRAPHS]
    assert read_pairs(frame, text_column="body", periods="year") == pairs_of(expected)
    late = trainer.count_text(frame[2:], text_column="body", min_count=1)
    assert late.to_scipy().sum() == pytest.approx(sum(pairs_of(PARAGRAPHS).values()))
