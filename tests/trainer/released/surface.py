"""Questions about the names, parameters and flags that the documentation gives."""

import inspect
import pkgutil
import re
from functools import partial

import trainer
from tests.trainer.released.answers import Question, lambert

COMMANDS = (
    *("count", "train", "evaluate", "similar", "analogy", "recommend", "predict", "export"),
    *("explore", "info", "fit", "completion"),
)

# Parameters after a star are passed by keyword only. `model` and `counts` are loaded ones.
CALLS = {
    "trainer:count_text": "paths out * min_count",
    "trainer:count_tokens": "sentences out * min_count",
    "trainer:count_table": "source out * real",
    "trainer:load_counts": "path",
    "trainer:load": "path",
    "trainer:train": "source out * dim",
    "trainer:MatrixFactorization": "counts dim likelihood * prior",
    "trainer:MatrixFactorization.compile": "* steps_per_execution",
    "trainer:MatrixFactorization.fit": "* epochs callbacks validation_data",
    "trainer:MatrixFactorization.evaluate": "",
    "trainer:MatrixFactorization.export": "",
    "trainer:Counts": "",
    "trainer:InputError": "",
    "trainer:TrainingError": "",
    "counts:save": "path",
    "counts:to_scipy": "",
    "counts:split": "fraction seed",
    "counts:dataset": "* mode block_size",
    "model:similar": "* minus top side",
    "model:analogy": "a b c top method side",
    "model:score": "rows columns",
    "model:recommend": "row top allow exclude",
    "model:predict": "rows columns values level if_nonzero",
    "model:distribution": "rows columns",
    "model:fold_in": "table",
    "model:evaluate": "table top level",
    "trainer.evaluation:evaluate": "model benchmarks * method",
    "trainer.evaluation:compare": "models benchmarks * shared_vocab",
    "trainer.evaluation:Report": "",
    "trainer.evaluation:Score": "",
    "trainer.evaluation.objectives:SkipGramObjective": "counts shift",
    "trainer.evaluation.objectives:SkipGramObjective.of": "self model",
    "trainer.evaluation.objectives:SkipGramObjective.deviation": "self value",
    "trainer.exports:export": "model out format * max_vocab",
    "trainer.exports:keyed_vectors": "model * max_vocab",
    "trainer.exports:lookup_layer": "model * trainable max_vocab",
    "trainer.exports.layer:VectorLookup": "",
    "trainer.explorer:explore": "model * port",
    "tfp_lambert:lambertw": "x",
    "tfp_lambert:lambertw_extended": "x",
    "tfp_lambert:LambertWSkew": "skewness",
    "tfp_lambert:LambertWHeavyTail": "tailweight right_tailweight",
    "tfp_lambert:SkewLambertW": "base loc scale skewness * validate_args name",
    "tfp_lambert:SkewLambertWNormal": "loc scale skewness * validate_args name",
    "tfp_lambert:TailLambertW": "base loc scale tailweight right_tailweight * validate_args name",
    "tfp_lambert:TailLambertWNormal": "loc scale tailweight right_tailweight * validate_args name",
    "tfp_lambert:LambertCounts": "log_rate * skewness scale_floor loc scale discrete literal",
    "tfp_lambert:LambertCounts.prob_nonzero": "",
    "tfp_lambert:fit": "data kind method base * df max_iterations",
    "tfp_lambert:FitResult.confidence_intervals": "self level",
    "tfp_lambert:FitResult.summary": "self level",
    "tfp_lambert:FitResult.symmetry_test": "",
    "tfp_lambert:ConvergenceWarning": "",
    "tfp_lambert:Gaussianizer": "kind method",
    "tfp_lambert:LambertWOutput": "base max_skewness vary",
    "tfp_lambert:LambertWOutput.distribution": "parameters",
    "tfp_lambert:LambertWLoss": "",
    "tfp_lambert:LambertWQuantiles": "levels",
}


def parameters(name, documented):
    """The place of each positional parameter. Raises if a keyword is not taken."""
    owner, _, attribute = name.partition(":")
    if owner == "model":
        target = getattr(trainer.load("models/table"), attribute)
    elif owner == "counts":
        target = getattr(trainer.load_counts("counts/text"), attribute)
    else:
        target = pkgutil.resolve_name(name)
    assert callable(target)
    if not documented:
        return {}
    signature = inspect.signature(target)
    positional, _, keywords = (part.split() for part in documented.partition("*"))
    signature.bind_partial(*positional, **dict.fromkeys(keywords))
    signature.bind_partial(**dict.fromkeys([*positional, *keywords]))
    return {name: list(signature.parameters).index(name) for name in positional}


def flags(command):
    """Each flag that a command's help lists, whether it takes a value, and its choices."""
    help_text = lambert(f"{command} --help")
    if "--help-all" in help_text:
        help_text = lambert(f"{command} --help-all")
    usage = "\n".join(re.findall(r"(?m)^  (-\S+(?: \S+)*)", help_text))
    found = re.findall(r"(--[a-z][\w-]*)(?:\s+(\{[^}]*\}|[A-Z]))?", usage)
    return {
        flag: {
            "takes a value": bool(value),
            "choices": dict.fromkeys(re.findall(r"[^{},A-Z]+", value), True),
        }
        for flag, value in found
    }


def mentioned(line, words):
    found = set(re.findall(r"[\w-]+", lambert(line)))
    return {word: True for word in words if word in found}


QUESTIONS = {
    **{name: Question(partial(parameters, name, own)) for name, own in CALLS.items()},
    **{f"lambert {name} --help": Question(partial(flags, name)) for name in COMMANDS},
    **{
        f"lambert {line}": Question(partial(mentioned, line, [*COMMANDS, "--dim", "--fold-in"]))
        for line in ("--help", "completion bash", "completion zsh", "completion tcsh")
    },
    "lambert --version": Question(lambda: bool(re.search(r"\d\.\d", lambert("--version")))),
}
