"""Keras can run on several backends, and our models on one."""

import contextlib
import json
import os
import sys

from trainer.errors import InputError


def require_tensorflow() -> None:
    """Call this before importing Keras, which takes seconds and fails if its backend is missing."""
    if (name := _chosen()) != "tensorflow":
        raise InputError(
            f"This needs Keras's tensorflow backend, but keras.json or KERAS_BACKEND picks {name}. "
            "Set KERAS_BACKEND=tensorflow before Keras or TensorFlow is imported."
        )


def _chosen() -> str:
    if config := getattr(sys.modules.get("keras"), "config", None):
        return config.backend()
    if name := os.environ.get("KERAS_BACKEND"):
        return name
    home = "~/.keras" if os.access(os.path.expanduser("~"), os.W_OK) else "/tmp/.keras"
    path = os.path.expanduser(f"{os.environ.get('KERAS_HOME', home)}/keras.json")
    with contextlib.suppress(OSError, ValueError), open(path) as file:
        return json.load(file).get("backend", "tensorflow")
    return "tensorflow"
