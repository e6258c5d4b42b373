"""Refuses options that do not go together. It needs no counts, so it can come before counting."""

from trainer.component import components, feature_sections, training_sections
from trainer.config import Config
from trainer.config.options import refuse
from trainer.config.training import LikelihoodOptions
from trainer.counting.kinds import Kind
from trainer.counting.shards.blocks import check_mode
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.likelihoods import find_likelihood


def check_options(kind: Kind, given: Config, counted_with: Config) -> None:
    """Checks the user's options against each other, and against the data.

    Args:
        counted_with: the config of the counts, if they exist yet.
    """
    model = given.model.model
    family = find_likelihood(model, kind, given.likelihood.range)
    options = given.given(*training_sections())
    if not family.takes_steps:
        of_steps = (option for option in options if option.help.needs_steps)
        refuse(of_steps, f"does not apply to --model {model}")
    if not kind.symmetric:
        refuse((option for option in options if option.help.text_only), "applies to text only")
    if given.run.tune and not kind.ranked:
        raise InputError("--tune applies to tables of counts only. Leave it out.")
    foreign = [x for x in given.given(LikelihoodOptions) if x.name not in family.option_names()]
    if given.likelihood.range and foreign and kind is not Kind.REAL:
        raise InputError("--range is for a table of real values. Add --model real.")
    refuse(foreign, f"does not apply to --model {model} on this input")

    # An earlier model holds what was in its files, which need not exist any more.
    config = counted_with.without(*feature_sections()) | given
    if config.run.test_after and kind.symmetric:
        raise InputError("--test-after applies to tables, not to text. Leave it out.")
    if config.run.test_after and not config.table.time:
        raise InputError("--test-after needs the times of the events. Give --time COLUMN.")
    for component in components():
        component.check(kind, config)
    family.check(config)
    check_mode(given.shards, kind)


def check_earlier(earlier: Factorization, config: Config) -> None:
    """Refuses a model that cannot be the start of one with this config."""
    comparisons = {
        "--model": (earlier.specification.model, config.model.model),
        "--dim": (earlier.dim, config.model.dim),
        "--range": (earlier.config.likelihood.range, config.likelihood.range),
    }
    units, wanted = earlier.specification.likelihood.units, config.likelihood
    if units and wanted.link not in (None, "auto"):
        comparisons["--link"] = units["link"], wanted.link
    if units and wanted.key_scales is not None:
        comparisons["--key-scales"] = units["key_scales"], wanted.key_scales
    for flag, (had, given) in comparisons.items():
        if had != given:
            raise InputError(
                f"The earlier model has {flag} {had}, not {given}. "
                "Match it, or leave out --warm-start."
            )
