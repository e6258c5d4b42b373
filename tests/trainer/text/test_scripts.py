"""Scripts without spaces, and marks inside a word, from training to every form of query."""

import random

import numpy as np
import pytest
import tensorflow as tf

import trainer
from tests.trainer import samples
from tests.trainer.reading.conftest import cells
from tests.trainer.reading.prose import read_pairs
from tests.trainer.text.test_embedding import in_memory
from trainer.exports import text_layer

# Each sentence takes one word from each slot.
LANGUAGES = [
    [["医生", "学生", "朋友"], ["喜欢", "需要"], ["音乐", "历史", "电影", "Python"]],
    [["先生", "彼女"], ["は"], ["コーヒー", "テレビ", "新聞"], ["が"], ["好き"]],
    [["ฉัน", "ครู"], ["ชอบ", "ซื้อ"], ["ข้าว", "หนังสือ", "กาแฟ"]],
]
_pick = random.Random(0).choice
SENTENCES = [[_pick(slot) for slot in LANGUAGES[n % 3]] for n in range(900)]
QUERIES = {
    "医生喜欢Python。": ["医生", "喜欢", "python"],
    "先生はコーヒーが好き、ครูซื้อหนังสือ": [
        "先生",
        "は",
        "コーヒー",
        "が",
        "好き",
        "ครู",
        "ซื้อ",
        "หนังสือ",
    ],
    "<p>朋友&#38656;要电影</p>https://a.example/x音乐": ["朋友", "需要", "电影", "音乐"],
    "学生电视机历史 电": ["学生", "电视机", "历史", "电"],
    "ครู่ข้าว": ["ครู่", "ข้าว"],  # no word ends before a mark
    "": [],
    "音乐" * 300: ["音乐"] * 300,
}


def pairs_of(sentences):
    return cells(trainer.count_tokens(sentences, min_count=1))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("scripts") / "text.txt"
    path.write_text("".join("".join(words) + "。\n" for words in SENTENCES), "utf-8")
    return path


@pytest.fixture(scope="module")
def model(corpus):
    return trainer.train(corpus, corpus.parent / "model", dim=8, preset="fast", senses=2)


def test_text_without_spaces_counts_as_its_words(corpus):
    assert read_pairs(corpus) == pairs_of(SENTENCES)


def test_one_line_without_a_space_is_cut_into_pieces_between_words(tmp_path, monkeypatch):
    monkeypatch.setattr("trainer.reading.text.streaming.PIECE_CHARACTERS", 50)
    (tmp_path / "a.txt").write_text("。".join(map("".join, SENTENCES[:60])), "utf-8")
    words = [word for sentence in SENTENCES[:60] for word in sentence]
    assert read_pairs(tmp_path / "a.txt") == pairs_of([words])


def test_text_that_was_segmented_keeps_its_words(tmp_path):
    sentences = [*SENTENCES[:30], ["朋友", "喜欢", "历史博物馆馆长"]]
    (tmp_path / "a.txt").write_text("\n".join(map(" ".join, sentences)), "utf-8")
    assert read_pairs(tmp_path / "a.txt") == pairs_of(sentences)


def test_a_name_that_is_quoted_in_other_text_stays_whole(tmp_path):
    words = ["some", "words"] * 200 + ["历史博物馆"]
    (tmp_path / "a.txt").write_text(" ".join(words), "utf-8")
    assert read_pairs(tmp_path / "a.txt") == pairs_of([words])


def test_words_of_one_slot_are_neighbours(model):
    assert {word for word, _ in model.similar("医生", top=2)} == {"学生", "朋友"}
    assert model.similar("ชอบ", top=1)[0][0] == "ซื้อ"


def test_every_form_finds_the_same_words(model):
    expected = model.embed(list(QUERIES.values()))
    signatures, texts = tf.saved_model.load(model.path).signatures, tf.constant([*QUERIES])
    for vectors in (
        model.embed(list(QUERIES)),
        signatures["embed"](texts=texts)["vectors"],
        text_layer(model, pooled=True)(texts),
    ):
        np.testing.assert_allclose(vectors, expected, atol=1e-5)
    assert not signatures["embed"](texts=tf.constant([""]))["vectors"].numpy().any()
    assert model.search(list(QUERIES), "python 喜欢 医生")[0][:2] == (1, pytest.approx(1))

    in_context = model.sense_vectors("音乐", [" ".join(words) for words in QUERIES.values()])
    np.testing.assert_allclose(model.sense_vectors("音乐", list(QUERIES)), in_context, atol=1e-6)
    served = signatures["sense_vectors"](keys=tf.constant(["音乐"]), sentences=texts)["vectors"]
    np.testing.assert_allclose(served, in_context, atol=1e-4)


SPELLINGS = {
    "תנ״ך": ['תנ"ך', "תנ”ך"],
    "ג׳ירפה": ["ג'ירפה", "ג’ירפה"],
    "col·legi": ["COL·LEGI", "coŀlegi"],
    "м'яч": ["мʼяч", "м’яч", "м`яч"],
    "o'zbek": ["o‘zbek", "o´zbek"],
}


def test_marks_inside_a_word_give_one_word_in_one_spelling(tmp_path):
    typed = [spelling for word, others in SPELLINGS.items() for spelling in (word, *others)]
    words = [word for word, others in SPELLINGS.items() for _ in (word, *others)]
    text = " · ".join(f'"{spelling}",' for spelling in typed)
    (tmp_path / "a.txt").write_text(text, "utf-8")
    assert read_pairs(tmp_path / "a.txt") == pairs_of([words])

    model = in_memory(samples.text_factors([*SPELLINGS], plain_letters=True, plain_prose=True))
    expected = model.embed([[word] for word in words])
    np.testing.assert_allclose(model.embed(typed), expected, atol=1e-6)
    np.testing.assert_allclose(
        text_layer(model, pooled=True)(tf.constant(typed)), expected, atol=1e-6
    )
