import shutil
import subprocess

import pytest

from tests.trainer import journeys
from tests.trainer.launcher import ONLY_LOOPBACK, Launcher


@pytest.fixture(scope="session")
def no_namespace():
    """Why no network namespace can be made here, or `None` if one can."""
    if not (shutil.which("unshare") and shutil.which("ip")):
        return "unshare or ip is not installed"
    trial = subprocess.run([*ONLY_LOOPBACK, "true"], capture_output=True, text=True)
    return (trial.stderr.strip() or "unshare failed") if trial.returncode else None


@pytest.fixture(scope="session")
def _launcher(tmp_path_factory, no_namespace):
    launcher = Launcher(tmp_path_factory.mktemp("processes"), [] if no_namespace else ONLY_LOOPBACK)
    yield launcher
    launcher.close()


@pytest.fixture
def processes(_launcher):
    """Starts processes that need no network, and ends them after the test."""
    yield _launcher
    _launcher.stop_all()


@pytest.fixture
def cluster(no_namespace, request):
    """Starts processes that can reach each other and nothing else."""
    if no_namespace:
        pytest.skip(f"Servers listen on every interface, so this needs a namespace: {no_namespace}")
    return request.getfixturevalue("processes")


@pytest.fixture(scope="module")
def of_sequences():
    """The model of the sequences in `journeys`."""
    return journeys.sequences_run().model


@pytest.fixture(scope="module")
def of_log():
    """The model of the log in `journeys`."""
    return journeys.log_run().model
