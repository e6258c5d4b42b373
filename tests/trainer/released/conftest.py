import itertools
import json

import pytest

from tests.trainer.released.answers import RECORDING, differences, unpack


@pytest.fixture(scope="session")
def recording():
    return json.loads(RECORDING.read_text("utf-8"))


@pytest.fixture(scope="session")
def replay(recording, tmp_path_factory):
    """Asks a question again, and fails if the answer departs from the release's."""
    samples = tmp_path_factory.mktemp("released")
    unpack(samples)

    def check(name, question, recorded=None):
        recorded = recorded or recording[name]
        found = differences(recorded, question.answer(samples), question.tolerance)
        if first := list(itertools.islice(found, 12)):
            pytest.fail("\n".join([f"{name} no longer answers as released:", *first]), False)

    return check
