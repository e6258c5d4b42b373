import ast
import sys
from pathlib import Path

import pytest

import benchmarks.quality


def test_jax_reaches_the_loss_of_tensorflow(smoke, corpus, tmp_path):
    pack = tmp_path / "pack.npz"
    options = "--dim", 4, "--epochs", 3, "--model", "poisson", "--check"
    exported = smoke("accelerator.export", corpus, pack, *options)
    printed = smoke("accelerator.run", pack)
    assert printed.row("final loss") == pytest.approx(exported.row("final loss"), rel=1e-5)
    assert printed.row("seconds an epoch")[0] > 0
    assert printed.row("ratio to the bare products")[0] > 0


@pytest.mark.quick
def test_the_runner_needs_only_jax_and_numpy():
    source = Path(benchmarks.quality.__file__).parent / "accelerator" / "run.py"
    nodes = list(ast.walk(ast.parse(source.read_text("utf-8"))))
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    packages = {name.split(".")[0] for name in names}
    assert packages - sys.stdlib_module_names == {"jax", "jaxlib", "numpy"}


def test_both_paths_learn_a_small_table_alike(smoke):
    printed = smoke("accelerator.paths", "--small", "sampled", "--dim", 4, "--model", "poisson")
    for figure in ("steps", "held-out loss"):
        kernels, accelerator = printed.row(f"small table, sampled, {figure}")
        assert accelerator == pytest.approx(kernels, rel=1e-3)
