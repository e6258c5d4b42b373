"""Stems and stop words are those of the texts' own language."""

import pytest

from tests.trainer.text.search.collection import lines, model

pytestmark = pytest.mark.quick

ENGLISH = ["The war was over", "They die of it", "She has the batteries", "He is with them"]
GERMAN = ["Das ist die Not der Stadt", "Die Häuser sind auf dem Berg", "Er war mit ihr am See"]


@pytest.mark.parametrize(
    ("texts", "language", "query", "expected"),
    [
        (ENGLISH, "english", "a battery", [3]),
        (["Red mugs", "Garden chairs", "Lamp"], "english", "chair", [2]),
        (GERMAN, "german", "ein Haus", [2]),
        (GERMAN, "german", "große not", [1]),
        (["Les chevaux de la ferme", "Il a de l'or dans le sac"], "french", "un cheval", [1]),
        (["Мы читали книги в саду", "Он не был там"], "russian", "книга", [1]),
        (["Hän osti uuden auton eilen", "Me asumme täällä kesällä"], None, "me tulemme", [2]),
        (
            [
                "Wczoraj kupiłem nowy pas",
                "Duże koty śpią na starym łóżku, bo jest to ciepłe miejsce",
            ],
            None,
            "koty",
            [2],
        ),
        (GERMAN * 2 + ENGLISH, "german", "cold war", [3, 6, 7]),
        (["İstanbul çok güzel bir şehir", "Bu ve şu için"], "turkish", "istanbul", [1]),
        (["医生喜欢音乐。", "学生需要历史和电影。"], None, "历史", [2]),
        (["先生はコーヒーが好き", "彼女は新聞が好き"], None, "新聞を読む", [2]),
        (["ครูซื้อหนังสือ", "ฉันชอบกาแฟ"], None, "กาแฟ", [2]),
    ],
)
def test_words_match_by_the_rules_of_their_language(texts, language, query, expected):
    index = model().index(texts)
    assert index.language == language
    assert sorted(lines(index, query)) == expected
