"""`prob_nonzero` holds for the most probable pairs of a log too."""

import numpy as np
import pandas as pd
import pytest

import trainer

CUSTOMERS, PRODUCTS, WEEKS = 600, 60, 10


def week_of_orders(week, appetites, random):
    """Three customers in ten stay away, whatever their habits. The rest buy by their appetites."""
    is_present = random.random((CUSTOMERS, 1)) < 0.7
    orders = random.poisson(appetites * is_present)
    customers, products = np.repeat(np.nonzero(orders), orders[orders > 0], axis=1)
    days = 7 * (week + random.random(len(customers)))
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, unit="D")
    return pd.DataFrame({"customer": customers, "product": products, "when": when.round("s")})


def test_the_most_probable_pairs_happen_as_often_as_predicted(tmp_path):
    random = np.random.default_rng(0)
    appetites = np.minimum(random.lognormal(-5, 2.5, (CUSTOMERS, PRODUCTS)), 4)
    *past, coming = (week_of_orders(week, appetites, random) for week in range(WEEKS + 1))
    options = {"columns": "customer,product", "time": "when", "dim": 2, "preset": "fast"}
    model = trainer.train(pd.concat(past), tmp_path / "model", **options)

    pairs = pd.MultiIndex.from_product([model.rows.keys, model.columns.keys])
    probabilities = model.predict(*map(pairs.get_level_values, (0, 1)))["prob_nonzero"]
    happened = pairs.isin(coming.astype(str).set_index(["customer", "product"]).index)
    for group in np.split(np.argsort(-probabilities), [300, 2000]):
        assert probabilities[group].mean() == pytest.approx(happened[group].mean(), abs=0.07)
