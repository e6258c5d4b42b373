import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
BENCHMARKS = HERE.parents[1] / "benchmarks"


@pytest.mark.quick
def test_every_benchmark_has_a_smoke_run():
    mains = {
        ".".join(path.relative_to(BENCHMARKS).with_suffix("").parts)
        for path in BENCHMARKS.rglob("*.py")
        if re.search(r"^def main\(|^if __name__", path.read_text("utf-8"), re.MULTILINE)
    }
    tests = "".join(path.read_text("utf-8") for path in HERE.rglob("test_*.py"))
    assert mains == set(re.findall(r'smoke\(\s*"([\w.]+)"', tests))
