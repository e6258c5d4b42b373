"""The two locks against what pyproject.toml promises. `make requirements` mends a failure."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = [x for name, own in PROJECT["optional-dependencies"].items() if name != "gpu" for x in own]
PYTHONS = list(SpecifierSet(PROJECT["requires-python"]).filter(f"3.{n}" for n in range(30)))


def on(python, lines):
    environment = {"python_version": python, "python_full_version": f"{python}.0"}
    needs = (Requirement(line) for line in lines if not line.startswith("#"))
    kept = (need for need in needs if not need.marker or need.marker.evaluate(environment))
    return {canonicalize_name(need.name): need.specifier for need in kept}


def pins(python, lock):
    specifiers = on(python, (ROOT / lock).read_text().splitlines())
    return {name: str(own).removeprefix("==") for name, own in specifiers.items()}


@pytest.mark.parametrize("python", PYTHONS)
def test_the_lock_has_every_dependency_on_every_python(python):
    locked = pins(python, "requirements.txt")
    for name, allowed in on(python, PROJECT["dependencies"] + EXTRAS).items():
        assert locked[name] in allowed, name


def test_the_lowest_lock_has_the_lowest_versions_that_we_name():
    locked = pins(PYTHONS[0], ".ci/lowest.txt")
    for name, allowed in on(PYTHONS[0], PROJECT["dependencies"] + EXTRAS).items():
        (floor,) = (own.version for own in allowed if own.operator == ">=")
        assert locked[name] in allowed & f"=={floor}.*", name
