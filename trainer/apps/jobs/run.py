"""The whole job: input in, saved model out."""

import logging
from typing import Any

from trainer import store
from trainer.apps.jobs.importing import count_while_importing
from trainer.batches.blocks import ShardOptions
from trainer.data.counting.options import CountOptions, ResourceOptions, TextOptions
from trainer.data.kinds import Kind
from trainer.data.reading.options import TableOptions
from trainer.errors import InputError, import_extra
from trainer.fit.distribute.cluster import find_task
from trainer.fit.options import ModelOptions, RunOptions, VectorOptions, checkpoint_path
from trainer.model.likelihoods import LIKELIHOODS, likelihoods_for
from trainer.model.likelihoods.options import LikelihoodOptions
from trainer.options import Options, flag, options_of, split_options
from trainer.query.model import StoredModel

COUNTING: dict[type[Options], str] = {
    CountOptions: "input",
    TextOptions: "text",
    TableOptions: "tables",
    ResourceOptions: "resources",
}
TRAINING: dict[type[Options], str] = {
    ModelOptions: "model",
    LikelihoodOptions: "likelihood (defaults: by the model)",
    VectorOptions: "vectors",
    ShardOptions: "shards",
    RunOptions: "run",
}
logger = logging.getLogger(__name__)


def train(source: Any, out: store.PathLike, **options: Any) -> bool:
    """See `trainer.train`. Returns whether this process saved the model."""
    from trainer.data.counting.sources import check_exists, input_kind, obtain_counts

    if "likelihood" in options:  # as `MatrixFactorization` names it
        options["model"] = options.pop("likelihood")
    # A bad option is refused before any work, and a good one gets its declared type.
    stages = split_options(options, *COUNTING, *TRAINING)
    options = {name: x for own in stages for name, x in vars(own).items() if name in options}
    model = options.get("model", ModelOptions.model)
    if not any(family.takes_steps for family in LIKELIHOODS[model]):
        for name in options_of(options, RunOptions, ShardOptions).keys() - {"resume"}:
            raise InputError(f"{flag(name)} does not apply to --model {model}. Leave it out.")
    task = find_task(options.get("strategy", RunOptions.strategy))
    if task.serves:
        from trainer.fit.distribute.strategies import serve

        serve()
    if task.chief:
        store.check_output(out, "model")
    # What would fail after the counting fails now.
    check_exists(source)
    earlier = None
    if options.get("warm_start") and not (
        options.get("resume") and store.kind_of(checkpoint_path(out))
    ):
        earlier = StoredModel.open(options["warm_start"])
    if options.get("tensorboard"):
        import_extra("tensorboard", "tensorboard")
    counting = options_of(options, *COUNTING)
    is_real = model in likelihoods_for(Kind.REAL) and model not in likelihoods_for(Kind.COUNTS)
    counts = count_while_importing(
        lambda folder: obtain_counts(source, folder, is_real, counting),
        is_stored=input_kind(source, "text") == "stored",
        is_capped="memory" in counting,
    )
    if counts.kind is Kind.REAL and "model" not in options:
        options["model"] = "real"
    if is_real and counts.kind is Kind.COUNTS:
        raise InputError("These were stored as counts. Count the table again with --real.")
    if counts.selection and options.get("holdout"):
        raise InputError("These counts are split already. Give the whole, or leave out holdout.")

    from trainer.apps.jobs.job import run_job

    if saved := run_job(counts, out, earlier, options):
        logger.info("Saved %s", out)
    return saved
