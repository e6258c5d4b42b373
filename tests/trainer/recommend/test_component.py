"""What the component tells the core."""

import pytest
import tensorflow as tf

import trainer
from trainer.config import Config
from trainer.fit.fitter import Fitter
from trainer.fit.job import Job
from trainer.fit.measurements import Measurements
from trainer.fit.model import compiled_model
from trainer.fit.trials import Trials


@pytest.mark.parametrize(("layout", "searches"), [("lists", True), ("sequences", False)])
def test_the_same_cells_get_a_search_unless_they_are_sequences(tmp_path, layout, searches):
    lines = [[f"u{row}", *(f"i{(row + step) % 60}" for step in range(30))] for row in range(100)]
    path = tmp_path / "lines.txt"
    path.write_text("".join(" ".join(line) + "\n" for line in lines))
    counts = trainer.count_table(path, input=layout)
    fitter = Fitter(tf.distribute.get_strategy(), Config(), compiled_model)
    assert Trials(Job(counts, fitter), Measurements()).searches is searches
