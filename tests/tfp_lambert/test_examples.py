"""The examples in the manual and in the docstrings print what they show."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

import tfp_lambert

DOCS = Path(__file__).parents[2] / "docs"
PAGES = ["distributions.md", "fitting.md", "keras.md", "posteriors.md"]


def check(examples):
    runner = doctest.DocTestRunner()
    for example in examples:
        runner.run(example)
    assert runner.tries
    assert not runner.failures


@pytest.mark.parametrize("page", PAGES)
def test_a_page_of_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = re.sub(r"(?m)^```.*$", "", (DOCS / page).read_text("utf-8"))
    check([doctest.DocTestParser().get_doctest(text, {}, page, None, 0)])


def test_docstrings():
    homes = sorted({getattr(tfp_lambert, name).__module__ for name in tfp_lambert.__all__})
    finder = doctest.DocTestFinder()
    check(test for home in homes for test in finder.find(importlib.import_module(home)))
