"""What a run keeps of the link and the dimension of an earlier model of real values."""

from trainer.config import Config
from trainer.config.training import LikelihoodOptions, ModelOptions
from trainer.counting.counts import Counts
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.likelihoods.real import Real, RealSettings
from trainer.model.probabilities import is_probabilistic, probabilistic_likelihood


def without_auto_link(config: Config) -> Config:
    """`--link auto` leaves the link open, just as no `--link` does."""
    is_auto = config.likelihood.link == "auto"
    return config.replace(LikelihoodOptions, link=None) if is_auto else config


def inherited_dim(earlier: Factorization | None) -> Config:
    """Its dimension, which trials may have chosen, and must not choose again."""
    if earlier is None or _real_settings(earlier) is None:
        return Config()
    return Config().replace(ModelOptions, dim=earlier.dim)


def link_options(earlier: Factorization | None) -> Config:
    """The options without which its weights and its calibration would mean something else."""
    settings = _real_settings(earlier)
    if settings is None:
        return Config()
    return Config().replace(LikelihoodOptions, link=settings.link, key_scales=settings.key_scales)


def needs_new_link_trials(earlier: Factorization, counts: Counts, given: Config) -> bool:
    """Whether an update is given another link, or brings the first zero or negative value."""
    settings = _real_settings(earlier)
    if settings is None:
        return False
    if given.likelihood.link not in (None, settings.link):
        return True
    least = counts.least_value
    return not settings.has_negatives and (least < 0 or (least == 0 and not settings.has_zeros))


def check_link_can_stay(earlier: Factorization, counts: Counts, config: Config) -> None:
    """Refuses an update that goes on from the earlier vectors, if it needs another link."""
    settings = _real_settings(earlier)
    if settings is None:
        return
    if config.likelihood.link not in (None, settings.link):
        cause = f"--link {config.likelihood.link} is another"
    elif settings.link == "log" and counts.least_value < 0:
        cause = f"the new value {counts.least_value:g} has no logarithm"
    else:
        return
    raise InputError(
        f"This update goes on from vectors with the {settings.link} link, and {cause}. Leave out "
        "--epochs and --learning-rate or, after a --warm-start, train on all the data."
    )


def _real_settings(model: Factorization | None) -> RealSettings | None:
    if model is None or not is_probabilistic(model.specification):
        return None
    likelihood = probabilistic_likelihood(model.specification)
    return likelihood.settings if isinstance(likelihood, Real) else None
