import errno
import runpy

import numba
import pytest

LOOP = """
from trainer.compiled import compiled

@compiled(fastmath=True)
def double(x):
    return 2 * x
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "loop.py").write_text(LOOP)
    return lambda: runpy.run_path(str(tmp_path / "loop.py"))["double"]


def test_a_loop_is_cached_and_takes_options(load, tmp_path):
    double = load()
    assert double(21) == 42
    assert double.targetoptions.items() >= {"nogil": True, "fastmath": True}.items()
    assert list(tmp_path.glob("__pycache__/*.nbc"))


def test_it_runs_where_no_cache_can_be_made(load, tmp_path, monkeypatch):
    (tmp_path / "__pycache__").touch()  # which stops root too, as permissions would not
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))
    double = load()
    assert double(21) == 42
    assert double.stats.cache_path is None


def test_it_runs_when_the_caches_disk_is_full(load, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile.save", fail)
    assert load()(21) == 42
