"""`lambert serve`: a model's answers over HTTP. See docs/serving.md.

`routes` has the questions and their answers, and `version` prepares those of one model. `watcher`
replaces that version when the model's folder changes, and `app` is the HTTP around it.
"""

import contextlib
import logging
from typing import Any

from trainer import store
from trainer.queries import Model
from trainer.web import listening

__all__ = ["serve"]

logger = logging.getLogger(__name__)


def serve(model: Model | store.PathLike, **options: Any) -> None:
    """Prints the server's address once it is ready, and answers until it is interrupted.

    Args:
        model: the path or URL of a model or of a saved fit, whose replacements are served in turn.
            A loaded model is served as it is.
        **options: `host` and `port`.
    """
    settings = listening.ListenOptions.parse(options)
    listening.require_libraries("serve")
    from trainer.server.app import create_app
    from trainer.server.watcher import Watcher

    with listening.listen(settings) as listener, Watcher(model) as watcher:
        app = create_app(watcher, settings)
        with contextlib.suppress(KeyboardInterrupt):  # it is the ordinary way for a server to end
            print(listening.address_of(listener, settings), flush=True)
            logger.info("It answers POST %s. Ctrl-C stops it.", ", ".join(watcher.version.routes))
            listening.run(app, listener)
