import numpy as np

import trainer
from trainer.model import format
from trainer.model.serving.lookup import Lookup


def test_tensorflow_saves_a_trained_models_tables_without_copying_them(text_counts):
    model = trainer.MatrixFactorization(text_counts, dim=5).factorization()
    lookup = Lookup(model, format.named_arrays(model))
    for side in ("rows", "columns"):
        for part in ("vectors", "factors"):
            getattr(getattr(model, side), part)[:] = 7
            np.testing.assert_array_equal(lookup.tables[f"{side}.{part}"], 7)
