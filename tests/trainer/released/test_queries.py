"""Every documented name, flag, command and call answers on the samples as the release did."""

import pytest

from tests.trainer.released import queries, surface

pytestmark = pytest.mark.quick

NEED_GENSIM = {
    "lambert evaluate models/text --resamples 0 --json",
    "evaluate_vectors",
    "gensim_vectors",
}


@pytest.mark.parametrize("name", surface.QUESTIONS)
def test_surface(replay, name):
    replay(name, surface.QUESTIONS[name])


@pytest.mark.parametrize("name", queries.QUESTIONS)
def test_query(replay, name):
    if name in NEED_GENSIM:
        pytest.importorskip("gensim")
    replay(name, queries.QUESTIONS[name])
