"""The whole job: input in, saved model out."""

import logging
from typing import TYPE_CHECKING, Any

from trainer import storage
from trainer.counting.options import CountOptions, ResourceOptions, TextOptions
from trainer.errors import InputError, import_extra
from trainer.inputs.table_options import TableOptions
from trainer.jobs.importing import importing
from trainer.likelihoods.options import LikelihoodOptions
from trainer.options import Options, split_options
from trainer.shards.options import ShardOptions
from trainer.training.cluster import find_task
from trainer.training.options import ModelOptions, RunOptions, VectorOptions

if TYPE_CHECKING:
    from trainer.saved.model import Model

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


def train(source: Any, out: storage.PathLike, **options: Any) -> "Model | None":
    """Do what `lambert train` does, and return the saved model.

    In a multi-worker cluster only the chief saves; the other workers return `None`. In a
    parameter-server cluster, the servers and workers never return.

    Args:
        source: a path or several, a `Counts`, or a table as `count_table` takes it.
        out: the model's folder.
        **options: the command's options, such as `dim=300` or `model="real"`.
    """
    from trainer.counting.sources import check_exists, obtain_counts
    from trainer.saved.model import load

    if "likelihood" in options:  # as `MatrixFactorization` names it
        options["model"] = options.pop("likelihood")
    split_options(options, *COUNTING, *TRAINING)  # a bad option is refused before any work
    task = find_task(options.get("strategy", RunOptions.strategy))
    if task.serves:
        from trainer.training.strategies import serve

        serve()
    if task.chief:
        storage.check_output(out, "model")
    # What would fail after the counting fails now.
    check_exists(source)
    if options.get("warm_start") and not options.get("resume"):
        load(options["warm_start"])
    if options.get("tensorboard"):
        import_extra("tensorboard", "tensorboard")
    counting = {name: value for stage in COUNTING for name, value in stage.take(options).items()}
    model = options.get("model", ModelOptions.model)
    # Under a cap on memory, TensorFlow waits its turn.
    with importing([] if "memory" in counting else ["trainer.jobs.job", "tfp_lambert"]):
        counts = obtain_counts(source, None, model == "real", counting)
    if counts.kind == "real" and "model" not in options:
        options["model"] = "real"
    if model == "real" and counts.kind == "counts":
        raise InputError("These were stored as counts. Count the table again with --real.")
    if counts.selection and options.get("holdout"):
        raise InputError("These counts are split already. Give the whole, or leave out holdout.")

    from trainer.jobs.job import run_job

    if not run_job(counts, out, counting.get("threads"), options):
        return None
    logger.info("Saved %s", out)
    return load(out)
