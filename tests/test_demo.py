import collections
import re

import demo
import trainer


def test_the_demo_shows_the_neighbours_of_a_users_words(corpus, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    demo.demo(str(corpus))
    model = trainer.load(tmp_path / "saved_models" / "demo")
    _, *queries = capsys.readouterr().out.split("$ lambert similar saved_models/demo ")
    assert len(queries) == 4
    for query in queries:
        word, *printed = query.split()
        assert {neighbour for neighbour, _ in model.similar(word, top=6)} <= set(printed)
    assert queries[-1].endswith("lambert explore saved_models/demo\n")


def test_the_sample_has_the_words_that_the_demo_asks_for(tmp_path):
    words = demo.write_sample(tmp_path / "sample.txt")
    text = (tmp_path / "sample.txt").read_text("utf-8")
    frequencies = collections.Counter(re.findall(r"\w+", text.lower()))
    assert min(frequencies[word] for word in words) > 50
