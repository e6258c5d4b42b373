"""The models. Each is a small class in a file of its own, and a line in `LIKELIHOODS`."""

import importlib
from typing import TYPE_CHECKING

from trainer.counting.options import KINDS
from trainer.errors import InputError

if TYPE_CHECKING:
    from trainer.likelihoods.base import Likelihood

# For each model, its class for each kind of counts. By name, so that flags need no TensorFlow.
LIKELIHOODS = {
    "lmf": {"text": "lmf.Lambert", "counts": "lmf_table.LambertTable"},
    "real": {"real": "real.Real"},
    "swivel": {"text": "swivel.Swivel", "counts": "swivel.SwivelTable"},
    "glove": {"text": "glove.GloVe", "counts": "glove.GloVe"},
    "poisson": {"text": "poisson.Poisson", "counts": "poisson.PoissonTable"},
    "negbin": {"text": "negbin.NegativeBinomial", "counts": "negbin.NegativeBinomialTable"},
    "sgns": {"text": "sgns.NegativeSampling", "counts": "sgns.NegativeSamplingTable"},
    "skipgram": {"text": "skipgram.SkipGram", "counts": "skipgram.SkipGramTable"},
}


def find_likelihood(model: str, kind: str) -> "type[Likelihood]":
    if model not in LIKELIHOODS:
        raise InputError(f"The likelihood must be one of {', '.join(LIKELIHOODS)}, not {model!r}.")
    if kind not in LIKELIHOODS[model]:
        fitting = ", ".join(name for name, kinds in LIKELIHOODS.items() if kind in kinds)
        raise InputError(f"--model {model} does not fit {KINDS[kind]}. Use one of: {fitting}.")
    module, name = LIKELIHOODS[model][kind].split(".")
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
