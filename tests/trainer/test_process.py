import subprocess
import sys

import trainer

SCRIPT = """
import sys
from trainer.cli.main import main
status = main({argv})
{more}
watched = {{"jax", "matplotlib", "pandas", "scipy.signal", "sklearn", "keras"}}
print(*sorted(watched & sys.modules.keys()))
sys.exit(status)
"""

# Saving has read some of TensorFlow's code, which is let go of, and comes back when it is needed.
RELEASING = """
import psutil, tensorflow as tf
from trainer import process

def resident():
    return sum(m.rss for m in psutil.Process().memory_maps() if "libtensorflow_" in m.path)

if sys.platform == "linux":
    before = resident()
    process.release_memory()
    assert resident() < before
assert tf.reduce_sum(tf.range(5)) == 10
"""


def imported(words, argv, more=""):
    command = [sys.executable, "-c", SCRIPT.format(argv=argv, more=more), *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_the_command_trains_without_the_optional_libraries(corpus, tmp_path):
    words = "train", corpus, "--dim", 4, "--epochs", 1, "--out", tmp_path / "model"
    assert imported(words, argv=None, more=RELEASING) == ["keras"]
    assert trainer.load(tmp_path / "model").rows.vectors.shape[1] == 4


def test_a_program_that_calls_it_keeps_them(corpus, tmp_path):
    words = "count", corpus, "--out", tmp_path / "counts"
    assert "scipy.signal" in imported(words, "sys.argv[1:]", "import scipy.signal")
