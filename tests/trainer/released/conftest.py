import functools
import itertools

import pytest

from tests.trainer.released.answers import RELEASE_0_1_0, differences, unpack


@pytest.fixture(scope="session")
def replay(tmp_path_factory):
    """Asks a question again, and fails if the answer departs from the release's."""

    @functools.cache
    def unpacked(release):
        samples = tmp_path_factory.mktemp("released")
        unpack(samples, release)
        return samples, release.recorded_answers()

    def check(name, question, release=RELEASE_0_1_0):
        samples, recorded = unpacked(release)
        answers = map(question.narrow, (recorded[name], question.answer(samples)))
        found = differences(*answers, question.tolerance)
        if first := list(itertools.islice(found, 12)):
            pytest.fail("\n".join([f"{name} no longer answers as released:", *first]), False)

    return check
