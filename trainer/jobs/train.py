"""The whole job: input in, saved model out."""

import logging
import sys
from typing import Any

from trainer import store
from trainer.backend import require_tensorflow
from trainer.counting.kinds import Kind
from trainer.counting.options import CountOptions, ResourceOptions, TextOptions, UseOptions
from trainer.counting.shards.blocks import ShardOptions
from trainer.errors import InputError, import_extra
from trainer.fit.checkpoints.places import find_checkpoint
from trainer.fit.checks import check_options
from trainer.fit.distribute.cluster import find_task
from trainer.fit.options import LogOptions, ModelOptions, RunOptions, VectorOptions, checkpoint_path
from trainer.jobs.importing import count_while_importing
from trainer.model.likelihoods import likelihoods_for
from trainer.model.likelihoods.bounded import suggest_range
from trainer.model.likelihoods.options import LikelihoodOptions
from trainer.model.queries import StoredModel
from trainer.model.specification import Specification
from trainer.options import Options, flag, options_of, split_options
from trainer.reading.options import TableOptions
from trainer.store import scratch
from trainer.store.paths import is_within

COUNTING: dict[type[Options], str] = {
    CountOptions: "input",
    TextOptions: "text",
    UseOptions: "periods and senses",
    TableOptions: "tables",
    ResourceOptions: "resources",
}
TRAINING: dict[type[Options], str] = {
    ModelOptions: "model",
    LikelihoodOptions: "likelihood (defaults: by the model)",
    VectorOptions: "vectors",
    LogOptions: "logs, names and features",
    ShardOptions: "shards",
    RunOptions: "run",
}
logger = logging.getLogger(__name__)


def train(source: Any, out: store.PathLike, **options: Any) -> Specification | None:
    """See `trainer.train`. Returns the model's specification, if this process saved it."""
    require_tensorflow()
    if "likelihood" in options:  # as `MatrixFactorization` names it
        options["model"] = options.pop("likelihood")
    # A bad option is refused before any work, and a good one gets its declared type.
    stages = split_options(options, *COUNTING, *TRAINING)
    options = {name: x for own in stages for name, x in vars(own).items() if name in options}
    for name in ("tensorboard", "scratch"):
        for folder in (out, checkpoint_path(out)):
            if options.get(name) and is_within(options[name], folder):
                raise InputError(
                    f"{flag(name)} is inside {folder}, which is replaced whole. "
                    "Name a folder beside it."
                )
    with scratch.using(options.get("scratch")):
        return _train(source, out, options)


def _train(source: Any, out: store.PathLike, options: dict[str, Any]) -> Specification | None:
    from trainer.counting.sources import check_exists, input_kind, names_of, obtain_counts
    from trainer.jobs.checks import check_job

    model = options.get("model", ModelOptions.model)
    task = find_task(options.get("strategy", RunOptions.strategy))
    if task.idle:
        return None
    if task.serves:
        from trainer.fit.distribute.strategies import serve

        serve()
    if task.chief:
        store.check_output(out, "model")
    # What would fail after the counting fails now.
    check_exists(source)
    log = LogOptions(**options_of(options, LogOptions))
    check_exists(log.files)
    earlier = None
    if options.get("warm_start") and not (options.get("resume") and find_checkpoint(out)):
        earlier = StoredModel.open(options["warm_start"])
    if options.get("tensorboard"):
        import_extra("tensorboard", "tensorboard")
    counting = options_of(options, *COUNTING)
    is_real = model in likelihoods_for(Kind.REAL) and model not in likelihoods_for(Kind.COUNTS)
    check_job(source, is_real, earlier, options)
    plain_letters = _has_plain_letters(out, options)
    counts = count_while_importing(
        lambda folder: obtain_counts(source, folder, is_real, counting, plain_letters),
        is_stored=input_kind(source, {"input": "text"}) == "stored",
        is_capped="memory" in counting,
    )
    if counts.kind is Kind.REAL and "model" not in options:
        options["model"] = "real"
    if is_real and counts.kind is Kind.COUNTS:
        raise InputError("These were stored as counts. Count the table again with --real.")
    check_options(counts.kind, options, counts.options)
    if counts.selection and options.get("holdout"):
        raise InputError("These counts are split already. Give the whole, or leave out holdout.")

    if not options.get("range"):
        suggest_range(counts)

    from trainer.jobs.job import run_job
    from trainer.recommend.catalogue.catalogue import Catalogue

    catalogue = Catalogue().extended(counts, log, options.get("encoding", CountOptions.encoding))
    options["source"] = names_of(source)
    if saved := run_job(counts, out, earlier, options, catalogue):
        logger.info("Saved %s", out)
    return saved


def _has_plain_letters(out: store.PathLike, options: dict[str, Any]) -> bool:
    """A resumed run counts its text by the word rules that it began with, or its counts change."""
    if not (options.get("resume") and (path := find_checkpoint(out))):
        return True
    manifest = store.read(path, lambda files: store.read_manifest(files, "checkpoint", sys.maxsize))
    return manifest["options"].get("plain_letters", False)
