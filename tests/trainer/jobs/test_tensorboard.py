import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import trainer


def test_tensorboard_reads_the_curves_beside_the_projectors_files(text_counts, tmp_path):
    logs = tmp_path / "logs"
    options = {"dim": 4, "epochs": 3, "holdout": 0.1, "tensorboard": str(logs)}
    model = trainer.train(text_counts, tmp_path / "model", **options)
    events = EventAccumulator(str(logs)).Reload()
    for name in ("loss", "test_log_likelihood"):
        curve = [tf.make_ndarray(event.tensor_proto) for event in events.Tensors(name)]
        assert curve == pytest.approx(model.specification.history[name])
    np.testing.assert_allclose(np.loadtxt(logs / "vectors.tsv"), model.rows.vectors, rtol=1e-6)
    assert (logs / "projector_config.pbtxt").exists()
