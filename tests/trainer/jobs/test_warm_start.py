import numpy as np
import pytest

import trainer
from trainer.saved import sphere


@pytest.fixture(scope="module")
def earlier(text_counts, tmp_path_factory):
    return trainer.train(text_counts, tmp_path_factory.mktemp("earlier") / "model", dim=8)


def test_known_words_stay_in_place_and_new_ones_join_them(corpus, earlier, topics, tmp_path):
    lines = corpus.read_text().splitlines()
    lines[::2] = [line.replace("zinc", "nickel").replace("pear", "fig") for line in lines[::2]]
    (tmp_path / "new.txt").write_text("\n".join(lines + lines[:500]))
    # The seed and the window give other axes, unless the earlier ones are taken over.
    options = {"dim": 8, "window": 7, "epochs": 3, "seed": 1, "warm_start": earlier.path}
    model = trainer.train(tmp_path / "new.txt", tmp_path / "model", **options)

    assert "nickel" not in earlier
    assert {word for word, _ in model.similar("nickel", top=6)} == set(topics["metal"])
    words = [word for topic in topics.values() for word in topic]
    assert np.vecdot(sphere.unit(model[words]), sphere.unit(earlier[words])).min() > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [({"dim": 9}, "--dim 8, not 9"), ({"dim": 8, "model": "glove"}, "--model lmf, not glove")],
)
def test_another_shape_of_model_is_refused(text_counts, earlier, tmp_path, options, message):
    with pytest.raises(trainer.InputError, match=message):
        trainer.train(text_counts, tmp_path / "model", warm_start=str(earlier.path), **options)


def test_data_without_a_known_word_is_refused(earlier, tmp_path):
    counts = trainer.count_tokens([list("abc")], min_count=1)
    with pytest.raises(trainer.InputError, match="shares no key"):
        trainer.train(counts, tmp_path / "model", dim=8, warm_start=str(earlier.path))
