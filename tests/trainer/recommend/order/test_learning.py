"""What is learned from logs of other shapes than the shared ones."""

import dataclasses

import numpy as np
import pytest

from tests.trainer import journeys
from trainer.counting.history import of_lines
from trainer.recommend.order import training


def relearned(rows, columns, times=None):
    """The shared model, with the order of another history over its columns."""
    model = journeys.sequences_run().model
    history = of_lines(np.array(rows), np.array(columns), 1, times)
    return training.with_order(model.with_parts(dataclasses.replace(model.record, history=history)))


def best_after(model, *basket):
    ((key, _),) = model.recommend(basket=[model.columns.keys[x] for x in basket], top=1)
    return model.columns.keys.index(key)


@pytest.mark.parametrize(
    ("rows", "columns"),
    [([0], [0]), ([0, 1, 2], [0, 1, 2]), ([0, 0, 0], [4, 4, 4]), ([0, 0], [0, 1])],
)
@pytest.mark.parametrize("times", [None, 1e9])
def test_a_history_with_next_to_nothing_gives_finite_scores(rows, columns, times):
    model = relearned(rows, columns, times)
    listed = model.recommend(basket=[model.columns.keys[0]], explain=True)
    assert len(listed) == 10
    assert np.isfinite([score for _, score, _ in listed]).all()


def test_a_song_that_is_played_twice_may_follow_itself():
    songs = np.random.default_rng(0).integers(60, size=(300, 3))
    columns = np.repeat(songs, 3, axis=1).ravel()
    assert best_after(relearned(np.repeat(np.arange(300), 9), columns), 5, 9) == 9


def test_what_followed_long_ago_gives_way_to_what_is_on_sale():
    """Column 0 led to 1 for four seasons, and since then to another column in each."""
    days = np.linspace(0, 360, 3000)
    seasons = (days // 40).astype(int)
    rows = np.repeat(np.arange(len(days)), 2)
    columns = np.column_stack([0 * seasons, 1 + seasons.clip(max=8) * (seasons > 3)]).ravel()
    model = relearned(rows % 300, columns, 1e9 + 86400 * days[rows])
    assert best_after(model, 0) == 9


def test_a_long_history_is_learned_from_a_sample_of_its_rows(monkeypatch):
    monkeypatch.setattr(training, "_MOST_EVENTS", 700)
    model = journeys.sequences_run().model
    material, _ = training.material_of(model, "as read")
    assert 500 < len(material.sequences) <= 700
    sampled = training.with_order(model)
    assert sampled.recommend(basket=["i4"], top=1)[0][0] == journeys.successor("i4")
