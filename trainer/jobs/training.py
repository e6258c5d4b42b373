"""`lambert train`: checks the job, counts its input, and runs the pipeline."""

import functools
import logging
import sys
from typing import Any

from trainer import store
from trainer.backend import require_tensorflow
from trainer.component import counting_sections, training_sections
from trainer.config import Config
from trainer.config.counting import Lifetime
from trainer.config.training import ModelOptions, Provenance
from trainer.counting import inputs, sources
from trainer.counting.counts import Counts
from trainer.counting.inputs import InputKind
from trainer.counting.kinds import Kind, inherited_word_rules
from trainer.errors import InputError, import_extra
from trainer.fit.checkpoints.places import checkpoint_path, find_checkpoint
from trainer.fit.checks import check_earlier, check_options
from trainer.fit.distribute.cluster import find_task, refuse_ignored_cluster
from trainer.jobs.counting import count_while_importing
from trainer.jobs.links import without_auto_link
from trainer.jobs.values import Recount, as_what_they_are, needs_real_values, with_range
from trainer.model.data import check_data_path
from trainer.model.factorization import Factorization
from trainer.model.format import open_model
from trainer.queries import Model, load
from trainer.store import scratch
from trainer.store.paths import is_within

_KINDS_OF_INPUTS = {
    InputKind.TEXT: Kind.TEXT,
    InputKind.GLOVE: Kind.TEXT,
    InputKind.TABLE: Kind.COUNTS,
}

logger = logging.getLogger(__name__)


def train(source: Any, out: store.PathLike, **options: Any) -> Model | None:
    """Do what `lambert train` does, and return the saved model.

    In a multi-worker cluster only the chief saves; the other workers return `None`. In a
    parameter-server cluster, the servers and workers never return.

    Args:
        source: a path or several, a `Counts`, lists of tokens, or what `count_table` takes.
        out: the model's folder.
        **options: the command's options, such as `dim=300` or `model="real"`.
    """
    config = Config.parse(options, [*counting_sections(), *training_sections()])
    return load(out) if train_with(source, out, config) else None


def train_with(source: Any, out: store.PathLike, config: Config) -> Factorization | None:
    """`train`, with its options parsed. Returns the model, if this process saved it."""
    require_tensorflow()
    config = without_auto_link(config)
    check_folders(out, config)
    refuse_ignored_cluster(config.run.strategy)
    task = find_task(config.run.strategy)
    if task.idle:
        return None
    if task.serves:
        from trainer.fit.distribute.strategies import serve

        serve()
    with scratch.using(config.resources.scratch):
        if task.chief:
            store.check_output(out, "model")
        inputs.check_exists(source)
        earlier = _earlier_model(out, config)
        _check_before_counting(source, earlier, config)
        counts = _count(source, out, config)
        if counts.kind is Kind.COUNTS:
            counts = as_what_they_are(counts, config, _recounter(source, out, config))
        config = _checked_for(counts, config)
        if task.chief and (counts.periods or not counts.symmetric):
            check_data_path(out)
        if counts.kind is Kind.REAL:
            begun_with = earlier.config if earlier else _resumed(out, config)
            config = with_range(counts, config, begun_with)
        config = config.replace(Provenance, source=inputs.names_of(source) or None)

        from trainer.jobs.run import run_pipeline  # TensorFlow was imported during the counting

        return run_pipeline(counts, out, config, earlier)


def check_folders(out: store.PathLike, config: Config) -> None:
    """Refuses a folder of the user's that saving the model, or a checkpoint, would delete."""
    folders = {"--tensorboard": config.run.tensorboard, "--scratch": config.resources.scratch}
    for flag, folder in folders.items():
        for replaced in (out, checkpoint_path(out)):
            if folder and is_within(folder, replaced):
                raise InputError(
                    f"{flag} is inside {replaced}, which is replaced whole. "
                    "Name a folder beside it."
                )


def _earlier_model(out: store.PathLike, config: Config) -> Factorization | None:
    """That of `--warm-start`. A resumed run needs it only for the keys that it carries over."""
    place = config.run.warm_start
    if not place:
        return None
    if config.run.resume and find_checkpoint(out) and not store.kind_of(place):
        logger.warning("The model of --warm-start is gone, and with it any key that only it had.")
        return None
    return open_model(place)


def _check_before_counting(source: Any, earlier: Factorization | None, config: Config) -> None:
    """What would fail after the counting fails now. Stored counts must be opened first."""
    if config.run.tensorboard:
        import_extra("tensorboard", "tensorboard")
    if kind := _KINDS_OF_INPUTS.get(inputs.input_kind(source, config)):
        if kind is not Kind.TEXT:
            sources.refuse_text_options(config)
        check_options(Kind.REAL if needs_real_values(config) else kind, config, Config())
        if earlier and earlier.specification.kind is not Kind.REAL:  # or the values decide
            check_earlier(earlier, config)
    if config.run.strategy == "tpu":
        from trainer.fit.distribute.strategies import make_strategy

        make_strategy("tpu")


def _count(source: Any, out: store.PathLike, config: Config) -> Counts:
    counting = config.only(*counting_sections()) | _resumed_word_rules(out, config)
    counting = counting.replace(Lifetime, temporary=True)
    is_real = needs_real_values(config)
    return count_while_importing(
        lambda folder: sources.obtain_counts(source, folder, is_real, counting),
        is_stored=inputs.input_kind(source, config) is InputKind.STORED,
        is_capped=config.resources.memory is not None,
    )


def _recounter(source: Any, out: store.PathLike, config: Config) -> Recount | None:
    """What counts the source again under other options, unless it is stored counts."""
    is_stored = inputs.input_kind(source, config) is InputKind.STORED
    return None if is_stored else functools.partial(_count, source, out)


def _resumed_word_rules(out: store.PathLike, config: Config) -> Config:
    """A resumed run counts its text by the word rules that it began with, or its counts change."""
    resumed = _resumed(out, config)
    return Config() if resumed is None else inherited_word_rules(resumed)


def _resumed(out: store.PathLike, config: Config) -> Config | None:
    """The options of the checkpoint that this run continues, if any."""
    path = find_checkpoint(out) if config.run.resume else None
    if path is None:
        return None
    manifest = store.read(path, lambda files: store.read_manifest(files, "checkpoint", sys.maxsize))
    return Config(manifest["options"])


def _checked_for(counts: Counts, config: Config) -> Config:
    """The config, with the default model of these counts."""
    if counts.kind is Kind.REAL:
        config = Config().replace(ModelOptions, model="real") | config
    if counts.kind is Kind.COUNTS and needs_real_values(config):
        raise InputError("These were stored as counts. Count the table again with --real.")
    check_options(counts.kind, config, counts.config)
    if counts.selection and config.run.holdout:
        raise InputError("These counts are split already. Give the whole, or leave out holdout.")
    return config
