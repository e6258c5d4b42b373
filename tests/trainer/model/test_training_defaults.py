import types

import pytest

from trainer.counting.kinds import Kind
from trainer.model.likelihoods.lmf import Lambert

pytestmark = pytest.mark.quick


def defaults(filled, preset):
    return Lambert.default_rules[Kind.TEXT](types.SimpleNamespace(filled=filled), 100, preset)


@pytest.mark.parametrize("filled", [10, 3e7, 7e7, 1.5e8, 1e12])
def test_at_any_size_a_slower_preset_takes_more_epochs(filled):
    fast, balanced, best = (defaults(filled, name).epochs for name in ("fast", "balanced", "best"))
    assert 1 <= fast < balanced < best <= 15


def test_only_a_fast_run_on_a_large_text_is_held_back_less():
    usual, loose = defaults(1e6, "fast"), defaults(1e12, "fast")
    assert 0 < loose.prior < usual.prior
    assert loose.clip > usual.clip
    thorough = defaults(1e12, "balanced")
    assert (thorough.prior, thorough.clip) == (usual.prior, usual.clip)
