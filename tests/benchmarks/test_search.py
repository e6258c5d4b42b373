import trainer
from tests.trainer.text.search.collection import TOPICS, model, model_path, texts


def test_quality(smoke, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "train", lambda *paths: model())  # other tests train
    monkeypatch.setattr("benchmarks.text.search._KNOWN_ITEMS", 20)
    monkeypatch.setattr("trainer.evaluation.bootstrap._RESAMPLES", 10)
    (tmp_path / "shop.txt").write_text("\n".join(texts(60)))
    (tmp_path / "shop-queries.txt").write_text(" ".join(TOPICS["money"][:4]))
    (tmp_path / "shop.qrels").write_text("".join(f"1 0 {line} 1\n" for line in range(1, 60, 3)))
    printed = smoke("text.search", tmp_path, "--model", model_path())
    assert printed.row("shop judged the collection") == [1, 1, 1, 1]
    search, _, _, vectors = printed.row("shop known items model")
    assert search > vectors


def test_speed(smoke, tmp_path, monkeypatch):
    # Its numba backend would compile for longer than all these tests take.
    monkeypatch.setattr("benchmarks.text.search_speed._BACKEND", "numpy")
    (tmp_path / "a.txt").write_text("\n".join(texts(60)))
    options = "--texts", 50, "--queries", 10
    _, times = smoke("text.search_speed", model_path(), tmp_path / "a.txt", *options).tables
    assert min(times.row("3 keywords, all in one call")) > 0
