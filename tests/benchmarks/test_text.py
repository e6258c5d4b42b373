import itertools
import shutil

import pytest

import trainer


def test_embedding_and_shipping(smoke, text_counts, corpus, sets, topics, tmp_path):
    fasttext = pytest.importorskip("gensim.models.fasttext")
    lines = [line.split() for line in corpus.read_text().splitlines()]
    theirs = fasttext.FastText(lines, vector_size=8, bucket=100, workers=1, sample=0)
    fasttext.save_facebook_model(theirs, str(tmp_path / "theirs.bin"))
    shutil.copy(sets / "EN-RW-STANFORD.txt", tmp_path)
    (tmp_path / "stsb-dev.csv").write_text(
        "".join(
            f"{' '.join(one[:3])},{' '.join(other[3:])},{5 * (one is other)}\n"
            for one, other in itertools.product(topics.values(), repeat=2)
        )
    )
    trainer.train(text_counts, tmp_path / "model", dim=8)
    options = "--corpus", corpus, "--fasttext", tmp_path / "theirs.bin"
    scores, times, forms = smoke("text.embedding", tmp_path / "model", tmp_path, *options).tables
    for name in ("embed", "the sum of the known words", "the same, centred and with our weights"):
        assert min(scores.row(name)) > 0.6
    assert times.row("corpus lines")[0] == 30_000
    assert max(forms.row(name)[0] for name in ("lambert embed", "signature", "text_layer")) < 1e-5

    shipped = smoke("text.shipping", tmp_path / "model", tmp_path / "stsb-dev.csv")
    for name in ("spacy, float32", "model2vec, float32", "model2vec, int8"):
        assert shipped.row(name)[-1] == pytest.approx(scores.row("embed")[1], abs=0.003)
    assert shipped.row("model2vec, int8")[1] < shipped.row("model2vec, float32")[1]


def test_phrases(smoke, corpus, sets, tmp_path):
    (tmp_path / "text.txt").write_text(corpus.read_text().replace("nile", "nile delta"))
    options = "--dim", 8, "--repeats", 1, "--show", "nile delta"
    table, shown = smoke("text.phrases", tmp_path / "text.txt", sets, *options).tables
    assert table.row("phrases")[0] == table.row("words")[0] + 1
    assert table.row("phrases")[4] > 0.6
    assert "rhine" in shown


def test_update(smoke, corpus, sets):
    printed = smoke("text.update", corpus, sets, "--dim", 8, "--updates", 1)
    words, similarity, _, _, kept = printed.row("updated")
    assert words == printed.row("anew")[0]
    assert similarity == pytest.approx(printed.row("anew")[1], abs=0.05)
    assert similarity > 0.6
    assert kept > 0.75 > printed.row("anew")[-1]  # most of these words have no topic to keep
