"""A local web page for browsing a model. See docs/explorer.md."""

import logging
from typing import Any

from trainer import store
from trainer.explorer.options import ExploreOptions
from trainer.queries import Model
from trainer.web import listening

__all__ = ["explore"]

logger = logging.getLogger(__name__)


def explore(model: Model | store.PathLike, **options: Any) -> None:
    """Prints the page's address, and serves the page until it is interrupted.

    Args:
        model: a loaded model, or the path of a model or of a saved fit.
        **options: the options of `lambert explore`, such as `port`.
    """
    settings = ExploreOptions.parse(options)
    listening.require_libraries("explore")
    from trainer.explorer.app import create_app

    app = create_app(model, settings)
    with listening.listen(settings) as listener:
        print(listening.address_of(listener, settings), flush=True)
        logger.info("Open that address in a browser. Ctrl-C stops the server.")
        listening.run(app, listener)
