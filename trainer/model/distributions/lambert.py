"""Loads the formulas of `tfp_lambert`, such as `skew` and `unskew`, without TensorFlow.

`import tfp_lambert.formulas` would first run the package's `__init__`. That has to import
TensorFlow, because it registers the classes that saved Keras models and SavedModels name.
"""

import importlib.machinery
import importlib.util
from types import ModuleType
from typing import TYPE_CHECKING


def _load_without_package(package: str, name: str) -> ModuleType:
    """Run one module of a package, which must import no other."""
    package_spec = importlib.util.find_spec(package)
    folders = package_spec.submodule_search_locations if package_spec else []
    spec = importlib.machinery.PathFinder.find_spec(f"{package}.{name}", folders)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"No module named '{package}.{name}'")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    from tfp_lambert import formulas as formulas
else:
    formulas = _load_without_package("tfp_lambert", "formulas")
