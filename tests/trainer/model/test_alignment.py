import numpy as np

import trainer
from trainer.model import format
from trainer.model.serving.lookup import Lookup


def test_tensorflow_saves_a_trained_models_tables_without_copying_them(text_counts):
    """A copy leaves no trace in the saved model, so this looks at the module before it is saved."""
    model = trainer.MatrixFactorization(text_counts, dim=5).factorization()
    module, _ = Lookup(model, format.named_arrays(model)).build()
    for part in ("vectors", "factors"):
        getattr(model.rows, part)[:] = 7
        np.testing.assert_array_equal(module.tables[f"rows.{part}"], 7)
