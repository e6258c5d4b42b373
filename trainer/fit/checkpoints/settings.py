"""The settings that a checkpoint records, and those with which a run continues from it."""

from typing import Any

from trainer.component import feature_sections, training_sections
from trainer.config import Config
from trainer.config.options import Option, declared
from trainer.config.training import VectorOptions
from trainer.counting.counts import Counts
from trainer.counting.kinds import inherited_word_rules
from trainer.errors import InputError
from trainer.fit.checkpoints.format import Record
from trainer.fit.model import MatrixFactorization
from trainer.store.path_options import with_file_names

_OR_START_AGAIN = "or start again without --resume."


def deciding_values(given: Config) -> dict[Option, Any]:
    """The user's options that decide the trained weights and differ from their defaults.

    A path is only its file's name, so a URL may be signed anew for a resumed run.
    """
    return {
        option: value
        for option, value in with_file_names(given).given(*training_sections()).items()
        if option.help.decides_weights and value != option.default
    }


def recorded_settings(model: MatrixFactorization, given: Config) -> Config:
    """Every setting that the run depends on, whether it was `given`, chosen or a default."""
    # The model has the components' settings too, which may have been chosen since.
    values = deciding_values(given | model.model_config.feature_config.only(*feature_sections()))
    settings = Config(
        {option.name: values.get(option, option.default) for option in _deciding_options()}
    )
    # A model that takes no steps has no plan, and a rate of 0, which no user could give back.
    if model.position.plan:
        settings |= model.model_config.effective_options | model.position.config
    vectors = model.model_config.vectors
    settings = settings.replace(VectorOptions, power=vectors.power, spelling=vectors.spelling)
    return settings | inherited_word_rules(model.counts.config)


def resumed_settings(record: Record, counts: Counts, given: Config) -> Config:
    """What the checkpoint's run settled, for the options that the user leaves open.

    Raises:
        InputError: if the counts, or an option that decides the weights, are not that run's.
    """
    if record.counts != counts.fingerprint:
        raise InputError(
            f"The checkpoint is of other data. Give the same input and options, {_OR_START_AGAIN}"
        )
    stored_values = record.options.given(*training_sections())
    given_values = deciding_values(given)
    sections = training_sections()
    left_to_trials = record.chosen.given(*sections).keys() - given.given(*sections).keys()
    inherited = {}
    for option in _deciding_options():
        # An option that is newer than the checkpoint had its default then.
        stored = stored_values.get(option, option.default)
        wanted = given_values.get(option, option.default)
        if wanted == stored:
            continue
        is_open = wanted is None or option in left_to_trials
        if not is_open or option.name in record.given:
            raise _mismatch(option, stored, wanted)
        inherited[option.name] = stored

    settings = record.chosen | Config(inherited)
    if counts.symmetric and not given.vectors.vectors:
        settings |= record.options.only(VectorOptions)
    return settings


def _deciding_options() -> list[Option]:
    return [option for option in declared(*training_sections()) if option.help.decides_weights]


def _mismatch(option: Option, stored: Any, wanted: Any) -> InputError:
    had = f"no {option.flag}" if stored is None else f"{option.flag} {stored}"
    instead = "" if wanted is None else f", not {wanted}"
    return InputError(f"The checkpoint has {had}{instead}. Match it, {_OR_START_AGAIN}")
