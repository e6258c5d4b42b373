"""The file that a command's `--plot` writes."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trainer.errors import InputError, import_extra

_FORMATS = (".png", ".svg", ".pdf")
# Titles hold users' names, in which a dollar sign is no formula.
_STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}


def check_figure(path: Path) -> None:
    """Refuses, before any work, a plot that could not be written."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"--plot must end in {', '.join(_FORMATS)}, not {path.name!r}.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it, or change --plot.")
    import_extra("matplotlib", "plot")


@contextlib.contextmanager
def drawing(path: Path, inches: tuple[float, float]) -> Iterator[Any]:
    """A Matplotlib figure, which is written once it is whole."""
    image = io.BytesIO()
    with import_extra("matplotlib", "plot").rc_context(_STYLE):
        figures = import_extra("matplotlib.figure", "plot")
        figure = figures.Figure(inches, layout="constrained")
        yield figure
        figure.savefig(image, format=path.suffix[1:].lower(), dpi=120)
    path.write_bytes(image.getvalue())
