import pytest

import trainer
from tests.trainer.text.test_embedding import factors
from trainer.model.serving.writer import save


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A saved model with known vectors, and phrases among its keys."""
    path = tmp_path_factory.mktemp("text") / "model"
    save(factors(), path)
    return trainer.load(path)
