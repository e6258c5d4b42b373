"""An exact name or code comes first, before texts that BM25 or the vectors would prefer."""

import pytest

from tests.trainer.text.search.collection import lines, model, texts

pytestmark = pytest.mark.quick

# Each name, with texts that have its parts or something like it.
RIVALS = {
    "XK-4471": ["XK 4471", "XK-4471-B", "4471 XK XK-4472", "XK-44710"],
    "C++": ["C C C", "C+"],
    "F#": ["F F F", "F++"],
    ".NET": ["net net", "The NET"],
    "v2.1.3": ["v2.1.30", "v2.1.3.1", "v2.3.1", "v3.1.2", "2 1 3"],
    "0x80070005": ["0x80070006"],
    "40413": ["4041", "404130"],
    "max_len": ["len max", "max len"],
    "Manning": ["man man man", "manned", "manning"],
    "Kowalczyk": ["Kowalski"],
    "O'Brien": ["Brien"],
    "The Who": ["the who", "who the", "Who"],
    "IT": ["it it", "It is"],
    "AT&T": ["at t", "T at"],
    "ann@shop.example": ["shop example ann", "bob@shop.example"],
}


@pytest.fixture(scope="module")
def collection():
    """The index, and each name's line. That is a long text on another topic than the queries'."""
    reviews = texts(120) + [f"{rival} battery" for rivals in RIVALS.values() for rival in rivals]
    line_of = {name: len(reviews) + at for at, name in enumerate(RIVALS, 1)}
    reviews += [f"rain and storm ({name}), and then {' '.join(texts(5)[1::3])}" for name in RIVALS]
    return model().index(reviews), line_of


@pytest.mark.parametrize("name", RIVALS)
def test_a_name_alone_is_found_first(collection, name):
    index, line_of = collection
    best = model().search(index, name)[0]
    assert best.line == line_of[name]
    assert best.score > 1


@pytest.mark.parametrize("name", RIVALS)
def test_a_name_among_other_words_is_found_first(collection, name):
    index, line_of = collection
    assert lines(index, f"the battery for {name} please")[0] == line_of[name]


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("xk-4471", "XK-4471"),
        ("ＸＫ\u20114471", "XK-4471"),
        ("型号XK-4471的battery", "XK-4471"),
        ("the who", "The Who"),
        ("kowalczyk battery cable", "Kowalczyk"),
        ("Kowalczyk's", "Kowalczyk"),
    ],
)
def test_a_name_may_be_typed_otherwise(collection, query, name):
    index, line_of = collection
    assert lines(index, query)[0] == line_of[name]


def test_an_article_makes_no_name():
    reviews = ["the battery of rain and snow"] * 6 + ["battery battery"]
    assert lines(reviews, "the battery")[0] == 7


def test_a_name_does_not_run_on_into_the_next_text():
    assert lines(["it is the", "who it is", "see XK", "-4471 is it"], "the who") == []


def test_a_code_in_more_texts_than_there_are_candidates_is_ranked_by_the_other_words():
    reviews = ["C tutorial"] * 150 + [f"C++ {text}" for text in texts(150)] + ["a tutorial on C++"]
    found = lines(reviews, "C++ tutorial")
    assert found[0] == 301
    assert min(found) > 150


def test_a_name_gives_way_to_a_text_with_all_the_rest_of_a_sentence():
    reviews = [*texts(30), "Chinese students", "The lunar rover of China lands on the moon"]
    assert lines(reviews, "Chinese lunar rover lands on moon")[0] == 32


def test_addresses_and_the_stamps_of_logs_are_searched_but_tags_are_not():
    reviews = [
        "2024-03-01 12:00:07 \x1b[31mbilling\x1b[0m ERROR see https://help.example/E1234",
        r'<span class="billing">good\ncaf&eacute;</span>',
    ]
    assert lines(reviews, "billing") == lines(reviews, "E1234") == [1]
    assert lines(reviews, "Café") == [2]
