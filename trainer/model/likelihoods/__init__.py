"""The likelihoods. Each is a small class in a file of its own, and a line in `LIKELIHOODS`."""

from trainer.counting.kinds import Kind
from trainer.errors import InputError
from trainer.model.likelihoods import glove, lmf, negbin, poisson, real, sgns, skipgram, svd, swivel
from trainer.model.likelihoods.base import Likelihood
from trainer.model.likelihoods.bounded import Bounded

# By the name that `--model` takes. A model has several classes if it treats the kinds of data
# differently.
LIKELIHOODS: dict[str, list[type[Likelihood]]] = {
    "lmf": [lmf.Lambert, lmf.LambertTable],
    "real": [real.Real],
    "swivel": [swivel.Swivel],
    "glove": [glove.GloVe],
    "poisson": [poisson.Poisson, poisson.PoissonTable],
    "negbin": [negbin.NegativeBinomial, negbin.NegativeBinomialTable],
    "sgns": [sgns.NegativeSampling],
    "skipgram": [skipgram.SkipGram],
    "svd": [svd.Svd],
}
# With `--range`, a class gives way to another.
BOUNDED: dict[type[Likelihood], type[Likelihood]] = {real.Real: Bounded}


def likelihoods_for(kind: Kind) -> dict[str, type[Likelihood]]:
    """The classes that fit this kind of data, by the name that `--model` takes."""
    fitting = {}
    for name, families in LIKELIHOODS.items():
        for family in families:
            if kind in family.default_rules:
                fitting[name] = family
    return fitting


def find_likelihood(model: str, kind: Kind, range: str | None = None) -> type[Likelihood]:
    """The class that `--model` and `--range` name for this kind of data.

    Raises:
        InputError: if there is no such model, or it does not fit the data.
    """
    if model not in LIKELIHOODS:
        raise InputError(f"--model must be one of {', '.join(LIKELIHOODS)}, not {model!r}.")
    fitting = likelihoods_for(kind)
    if model not in fitting:
        names = ", ".join(fitting)
        raise InputError(f"--model {model} does not fit {kind.label}. Use one of: {names}.")
    family = fitting[model]
    return BOUNDED.get(family, family) if range else family
