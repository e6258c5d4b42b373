"""Questions that resume training from a stored checkpoint."""

import json
import shutil
from functools import partial
from pathlib import Path

import trainer
from tests.trainer.released.answers import TRAINED, Question, command, info, run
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


def resumed(name, checkpoints=CHECKPOINTS):
    shutil.copytree(f"checkpoints/{name}", "out/model.checkpoint")
    # A run that started anew would reach the same vectors, but would not carry this mark along.
    path = Path("out/model.checkpoint/manifest.json")
    manifest = json.loads(path.read_text())
    manifest["position"]["history"]["loss"][0] = -123.0
    path.write_text(json.dumps(manifest))

    output = command(f"train {checkpoints[name]} --out out/model --resume --json")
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
