import dataclasses

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import trainer
from tests.trainer import shop, tables
from tests.trainer.recommend.answers import keys


@pytest.mark.parametrize("diversity", [0, 0.7, 1])
def test_each_place_goes_to_the_best_score_less_its_likeness(diversity):
    model = shop.run().model
    scores = dict(model.recommend("c3", 50))
    vectors = model.vectors(list(scores), "column")
    cosines = 1 - cdist(vectors, vectors, "cosine")
    gains = np.array(list(scores.values())) / np.std(list(scores.values()))
    penalties = diversity * cosines / pdist(vectors, "cosine").std()
    picks = [0]
    while len(picks) < 10:
        others = (index for index in range(50) if index not in picks)
        picks.append(max(others, key=lambda index: gains[index] - penalties[index, picks].max()))
    expected = [list(scores.items())[index] for index in picks]
    assert model.recommend("c3", diversity=diversity) == expected
    assert diversity < 1 or picks != list(range(10))


def test_the_scale_of_the_scores_changes_no_list():
    model = tables.times_run().model
    rows, columns = (
        dataclasses.replace(x, biases=8 * x.biases) for x in (model.rows, model.columns)
    )
    rows = dataclasses.replace(rows, factors=8 * rows.factors)
    scaled = dataclasses.replace(model, rows=rows, columns=columns)
    varied = keys(model.recommend("r0", diversity=1, repeats=True))
    assert varied != keys(model.recommend("r0", repeats=True))
    assert keys(scaled.recommend("r0", diversity=1, repeats=True)) == varied


@pytest.mark.parametrize("count", [0, 1, 2, 3])
def test_few_candidates_are_all_listed(count):
    allowed = ["p8", "p9", "p10"][:count]
    found = shop.run().model.recommend(basket=[], allow=allowed, diversity=1)
    assert sorted(keys(found)) == sorted(allowed)


@pytest.mark.parametrize("diversity", [-0.1, 50, float("nan"), "0.5"])
def test_a_diversity_out_of_range_is_refused(diversity):
    with pytest.raises(trainer.InputError, match="from 0 to 1"):
        shop.run().model.recommend("c3", diversity=diversity)
