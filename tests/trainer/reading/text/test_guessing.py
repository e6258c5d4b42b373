"""What is refused as text, what gets a warning, and what is prose whatever it holds."""

import json
from collections import Counter

import pytest

from tests.trainer.reading.conftest import read_words
from trainer import InputError

FOODS = ["milk", "jam", "tea", "rice", "soap", "eggs", "salt"]


def lines(pattern, count=40):
    def words(n):
        return [FOODS[(n * 3 + k) % 7] for k in range(1 + n % 5)]

    return "".join(pattern(n, words(n)) + "\n" for n in range(count))


SENTENCE = "The waiter came late, and the soup was cold."
NUMBERS = lines(lambda n, _: f"{n} {n % 7} {n % 3}")
PROSE = {
    "numbers": lines(lambda n, _: f"In {1900 + n}, {n} of 1,200 people paid 3.5 pounds."),
    "a table on top": NUMBERS + lines(lambda *_: SENTENCE, 400),
    "a table above one line": NUMBERS * 9 + f"{SENTENCE} " * 9000,
    "a table below": f"{SENTENCE * 20}\n" * 3 + NUMBERS,
    "an odd tag": lines(lambda n, _: "Use <b> for bold, as x < y." if n == 3 else SENTENCE),
    "about html": "<html> is the tag that a page begins with.\n" + lines(lambda *_: SENTENCE),
    "an arrow": "00:00:01,000 --> 00:00:02,000\n" + lines(lambda *_: SENTENCE),
    "a brace": '{"a": 1} is JSON.\n' + lines(lambda *_: SENTENCE),
    "tokenized": lines(lambda n, foods: f"<s> {' '.join(foods)} , <unk> {n} . </s>"),
    "codes": lines(lambda n, _: " ".join(f"w{(n * k) % 11}" for k in range(1, 7))),
    "poetry": lines(lambda n, foods: f"\tO {foods[0]}, my {foods[-1]},"),
    "couplets": lines(lambda n, foods: f"sweet {foods[0]} of mine, the {foods[-1]} is thine"),
    "numbered": lines(lambda n, foods: f"{n + 1}. {' '.join(foods)}"),
    "numbered with tabs": lines(lambda n, foods: f"{n + 1}.\t{' '.join(foods)}"),
    "verses": lines(lambda n, _: f"1:{n + 1}\t{SENTENCE}"),
    "line numbers": lines(lambda n, _: f"{n} {SENTENCE}"),
    "template": lines(lambda n, _: f"this is line {n}"),
    "short template": lines(lambda n, _: f"hello world {n}"),
    "three words": lines(lambda n, foods: f"the {foods[0]} sat"),
    "tabs within": lines(lambda n, _: SENTENCE.replace(" ", "\t", n % 4)),
    "semicolons": lines(lambda *_: "I came; I saw; I left."),
    "one line": "the cat sat 1 2 3 " * 1000,
}
WARNED = {
    "tags": (lines(lambda *_: f"<p>{SENTENCE}<br /></p>"), "HTML"),
    "years": (lines(lambda *_: f"1990\t{SENTENCE}"), "--text-column"),
    "speakers": (lines(lambda *_: f"HAMLET\t{SENTENCE}"), "--text-column"),
    "named lists": (lines(lambda n, foods: f"u{n} {' '.join(foods)}"), "--input lists"),
    "spaced baskets": (lines(lambda n, foods: ", ".join(foods)), "--input baskets"),
}
REFUSED = {
    "numbers": (NUMBERS, "--input pairs"),
    "title": ("My plays\n\nuser item n\n" + NUMBERS, "--input pairs"),
    "colons": (lines(lambda n, _: f"{n}::011{n % 9}::2::1694279348"), "--input pairs"),
    "wide": (lines(lambda n, _: "\t".join(["0.25"] * 900)), "--input matrix"),
    **{
        f"names {mark!r}": (
            lines(lambda n, foods, mark=mark: f"u{n % 9}{mark}{foods[0]}{mark}{n}"),
            "pairs",
        )
        for mark in ("\t", ",", ";", "|", " ", ", ")
    },
    "two names": (lines(lambda n, foods: f"{foods[0]}\t{FOODS[n % 5]}"), "--input pairs"),
    "titles": (lines(lambda n, foods: f"ann\tThe Book of {foods[0]}\t{n}"), "--input pairs"),
    "lists": (
        lines(lambda n, foods: " ".join(map(str, range(n, n + 1 + len(foods))))),
        "--input lists",
    ),
    "coded lists": (lines(lambda n, foods: f"u{n} " + "i7 " * len(foods)), "--input lists"),
    "baskets": (lines(lambda n, foods: ",".join(foods)), "--input baskets"),
    "json": (lines(lambda n, _: json.dumps({"id": n, "text": SENTENCE})), "--text-column"),
    "json array": (json.dumps([{"text": SENTENCE}] * 9, indent=1), "JSON"),
    "xml": (f'<?xml version="1.0"?>\n<notes><note>{SENTENCE}</note></notes>', "XML"),
    "stamped": (lines(lambda n, _: f"2024-03-05 09:00:{n:02},u{n % 7},i{n % 3}"), "--input pairs"),
}


@pytest.mark.parametrize("name", PROSE)
def test_prose_is_read_without_a_word_of_doubt(write, caplog, name):
    assert read_words(write("a.txt", PROSE[name])) == Counter(PROSE[name].split())
    assert not caplog.records


@pytest.mark.parametrize("name", WARNED)
def test_what_may_be_prose_gets_a_warning(write, caplog, name):
    text, message = WARNED[name]
    assert read_words(write("a.txt", text)) == Counter(text.split())
    assert message in caplog.text


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_no_prose_is_refused_unless_the_user_insists(write, name):
    text, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        read_words(write("a.txt", text))
    paths = [write("a.txt", text), write("b.txt", SENTENCE)]  # a word a line would make no pair
    assert read_words(paths, input="text") == Counter(f"{text} {SENTENCE}".split())


def test_one_table_in_a_corpus_is_named_but_a_folder_of_them_is_refused(write, tmp_path, caplog):
    for name in ("corpus/a", "tables/a", "tables/b"):
        write(name, NUMBERS)
    write("corpus/b", SENTENCE)
    assert read_words(tmp_path / "corpus") == Counter(f"{NUMBERS}{SENTENCE}".split())
    assert "corpus/a is read as text, but seems to hold columns of numbers" in caplog.text
    with pytest.raises(InputError, match="--input pairs"):
        read_words(tmp_path / "tables")
