"""Questions about the names, parameters and flags that the documentation of 488ce1e gives."""

import inspect
import pkgutil
from functools import partial

import trainer
from tests.trainer.released import surface
from tests.trainer.released.answers import Question

COMMANDS = (*surface.COMMANDS, "update", "embed", "search", "change", "senses")

# What 488ce1e added to `surface.CALLS`, in the same notation.
CALLS = {
    "trainer:update": "model new out counts",
    "trainer:MatrixFactorization.attach": "self counts",
    "trainer:MatrixFactorization.export": "* calibrate_on",
    "trainer:MatrixFactorization.get_config": "",
    "trainer:MatrixFactorization.save": "",
    "model:similar": "* guess period",
    "model:embed": "texts",
    "model:similarity": "",
    "model:search": "* top text_column",
    "model:in_period": "",
    "model:change": "* top between all",
    "model:senses": "",
    "model:sense_vectors": "",
    "model:recommend": "* repeats explain basket",
    "model:evaluate": "* baselines repeats by_size",
    "trainer.exports:embed_file": "model",
    "trainer.exports:text_layer": "model * pooled trainable",
    "trainer.exports.layer:TextVectors": "",
    "tfp_lambert:regress": "x y * kind",
    "tfp_lambert:PoorFitWarning": "",
}


def parameters(name, documented):
    """The place of each positional parameter. Raises if a keyword is not taken."""
    owner, _, attribute = name.partition(":")
    if owner == "model":
        target = getattr(trainer.load("models/speeches"), attribute)
    else:
        target = pkgutil.resolve_name(name)
    assert callable(target)
    if not documented:
        return {}
    signature = inspect.signature(target)
    positional, _, keywords = (part.split() for part in documented.partition("*"))
    signature.bind_partial(*positional, **dict.fromkeys(keywords))
    return {name: list(signature.parameters).index(name) for name in positional}


def exported_names(module):
    module = pkgutil.resolve_name(module)
    return {name: callable(getattr(module, name)) for name in module.__all__}


MODULES = (
    *("trainer", "trainer.exports", "trainer.exports.layer", "trainer.evaluation"),
    *("trainer.evaluation.objectives", "trainer.explorer"),
)
COMPLETED = [*COMMANDS, "--periods", "--basket", "--test-after"]

QUESTIONS = {
    **{f"{name}.__all__": Question(partial(exported_names, name)) for name in MODULES},
    **{name: Question(partial(parameters, name, words)) for name, words in CALLS.items()},
    **{f"lambert {name} --help": Question(partial(surface.flags, name)) for name in COMMANDS},
    **{
        f"lambert {line}": Question(partial(surface.mentioned, line, COMPLETED))
        for line in ("--help", "completion bash", "completion zsh", "completion tcsh")
    },
}
