"""Questions that train: anew with every setting spelled out, or on from a stored checkpoint."""

import json
import shutil
from functools import partial
from pathlib import Path

import trainer
from tests.trainer.released.answers import TRAINED, Question, command, info, run
from tests.trainer.released.queries import keys_of, served
from tests.trainer.released.samples import CHECKPOINTS


def learned(path):
    """What a run arrived at, in figures that no rotation of the vectors changes."""
    model, summary = trainer.load(path), info(path)
    rows, columns = list(model.rows.keys[::9]), list(model.columns.keys[::9])
    answer = {
        "scores": [model.score(row, columns) for row in rows],
        "row products": model.rows.vectors[::9] @ model.rows.vectors[::9].T,
        "column products": model.columns.vectors[::9] @ model.columns.vectors[::9].T,
        "info": {name: own for name, own in summary.items() if name not in ("version", "bytes")},
    }
    if summary["options"].get("mode") == "sampled":  # these are estimates from a random sample
        answer["info"]["history"].pop("test_log_likelihood", None)
        answer["info"].get("holdout", {}).pop("log_likelihood", None)
    if "deviations" in model.rows.extras:
        answer["deviations"] = [side.extras["deviations"][::9] for side in sides(model)]
    return answer


def sides(model):
    return model.rows, model.columns


# From a checkpoint


def resumed(name):
    shutil.copytree(f"checkpoints/{name}", "out/model.checkpoint")
    # A run that started anew would reach the same vectors, but would not carry this mark along.
    path = Path("out/model.checkpoint/manifest.json")
    manifest = json.loads(path.read_text())
    manifest["position"]["history"]["loss"][0] = -123.0
    path.write_text(json.dumps(manifest))

    output = command(f"train {CHECKPOINTS[name]} --out out/model --resume --json")
    parts = "vectors", "factors", "biases"
    return learned("out/model") | {
        "output": output,
        "checkpoint is left": path.exists(),
        "sides": [
            {part: getattr(side, part)[::3] for part in parts}
            for side in sides(trainer.load("out/model"))
        ],
    }


def refused(arguments):
    shutil.copytree("checkpoints/text-untied", "out/model.checkpoint")
    status, _ = run(f"train {arguments} --out out/model --resume")
    return {"status": status, "left": sorted(path.name for path in Path("out").iterdir())}


RESUMED = {f"resume {name}": Question(partial(resumed, name), TRAINED) for name in CHECKPOINTS} | {
    f"resume with {new}": Question(partial(refused, CHECKPOINTS["text-untied"].replace(old, new)))
    for old, new in [
        ("--dim 4", "--dim 5"),
        ("--epochs 5", "--epochs 6"),
        ("--smoothing 0.75", "--smoothing 0.5"),
        ("counts/text", "inputs/corpus.txt"),
    ]
}


# Anew

SETTINGS = {"dim": 4, "prior": 2.0, "learning_rate": 0.1, "precision": "float32", "seed": 1}
FLAGS = "--epochs 3 --block-size 31 --prior 2 --learning-rate 0.1 --precision float32 --seed 1"
# How a text's factors become vectors.
VECTORS = {"power": 0.4, "spelling": 0.5}


def trained(arguments, like=None):
    """With `like`, the name of a stored model of the same data, the SavedModel is asked too."""
    is_text = arguments.startswith(("counts/text", "inputs/corpus"))
    if is_text and not {"--power", "--vectors"} & set(arguments.split()):
        arguments += "".join(f" --{name} {value}" for name, value in VECTORS.items())
    output = command(f"train {arguments} {FLAGS} --out out/model")
    answer = learned("out/model") | {"output": output}
    return answer | ({"signatures": served("out/model", *keys_of(like))} if like else {})


def decomposed():
    command("train counts/text --model svd --dim 4 --shift 2 --spelling 0.5 --out out/model")
    return learned("out/model") | {"signatures": served("out/model", *keys_of("svd"))}


def by_function():
    import pandas as pd

    frame = pd.read_csv("inputs/plays.csv", dtype={"user": str})
    shards = {"mode": "sampled", "block_size": 31}
    model = trainer.train(
        frame, "out/model", model="poisson", preset="fast", epochs=3, **shards, **SETTINGS
    )
    return learned("out/model") | {"returned": model.score("ann", ["abba", "blur"])}


def by_keras():
    import keras

    training, test = trainer.load_counts("counts/text").split(0.1)
    shards = {"mode": "dense", "block_size": 31}
    model = trainer.MatrixFactorization(training, **SETTINGS, **VECTORS)
    model.compile(steps_per_execution=2)
    history = model.fit(
        training.dataset(**shards),
        epochs=3,
        callbacks=[keras.callbacks.CSVLogger("out/loss.csv")],
        validation_data=test.dataset(**shards),
    )
    model.export("out/model")
    return learned("out/model") | {
        "is a Keras model": isinstance(model, keras.Model),
        "history": history.history,
        "logged lines": len(Path("out/loss.csv").read_text().splitlines()),
        "loss": model.evaluate(test.dataset(**shards)),
    }


def first_epoch(likelihood):
    """Each comparison model's loss, without the time that saving takes."""
    counts = trainer.load_counts("counts/text")
    dataset = counts.dataset(mode="dense", block_size=31)
    model = trainer.MatrixFactorization(counts, likelihood=likelihood, **SETTINGS)
    model.compile()
    return [model.fit(dataset, epochs=1, verbose=0).history, model.evaluate(dataset)]


_RUNS = {
    "inputs/corpus.txt --dim 4 --mode dense --json": "text",
    "counts/text --dim 6 --mode sampled --warm-start models/text --vectors context": None,
    "counts/text --dim 4 --mode dense --skewness -0.05 --scale-floor 0.4 --shift 2 --clip 4 "
    "--smoothing 0.75 --power 0.3 --context-weight 0.5 --spelling 1": None,
    "counts/table --dim 4 --mode dense --holdout 0.2": "table",
    "counts/table --dim 3 --mode dense --preset fast --posterior --no-discrete "
    "--max-skewness 0.1 --warm-start models/table-posterior": None,
    "inputs/times.csv --dim 3 --model real --holdout 0.2 --json": "real",
}

FRESH = {
    **{
        f"lambert train {arguments}": Question(partial(trained, arguments, like), TRAINED)
        for arguments, like in _RUNS.items()
    },
    "lambert train --model svd": Question(decomposed, TRAINED),
    "trainer.train": Question(by_function, TRAINED),
    "MatrixFactorization": Question(by_keras, TRAINED),
    **{
        f"MatrixFactorization {name}": Question(partial(first_epoch, name), TRAINED)
        for name in ("swivel", "glove", "negbin", "sgns", "skipgram")
    },
}
