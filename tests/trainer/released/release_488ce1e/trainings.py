"""Questions that train: from the checkpoints and models that 488ce1e stored, or from a frame."""

import numpy as np

import trainer
from tests.trainer.released.answers import TRAINED, Questions, info, lambert
from tests.trainer.released.queries import described
from tests.trainer.released.release_488ce1e.queries import agreement, keys_of
from tests.trainer.released.release_488ce1e.samples import CHECKPOINTS
from tests.trainer.released.trainings import resumed

# An update draws its new keys' start and the order of its batches at random, and may draw others.
UPDATED = 0.1
# A log's signals now round the age of each event, so that the model does not give it away.
ROUNDED_AGES = 0.02

QUESTIONS = Questions()
question = QUESTIONS.question


@question("shop-tuned", tolerance=ROUNDED_AGES)
@question(*(name for name in CHECKPOINTS if name != "shop-tuned"), tolerance=TRAINED)
def resume(name):
    answer = resumed(name, CHECKPOINTS)
    model, like = trainer.load("out/model"), name.removesuffix("-tuned")
    rows, columns = keys_of(like)
    if like == "speeches":
        views = map(model.in_period, model.periods)
        answer["periods"] = [view.similarity("mouse", ["iron", "wolf"]) for view in views]
    else:
        answer["recommend"] = model.recommend(rows[0], top=3)
        answer["predict"] = model.predict(rows, columns)
    if like == "shop":
        answer["signatures"] = agreement("out/model", like)
    return answer


def updated(name):
    """What an update of `models/NAME` keeps, adds and answers."""
    before, after = trainer.load(f"models/{name}"), trainer.load("out/model")
    summary, (rows, columns) = info("out/model"), keys_of(name)
    old, new = before[list(before)], after[list(before)]
    cosines = np.vecdot(old, new) / np.linalg.norm(old, axis=1) / np.linalg.norm(new, axis=1)
    return {
        "rows": " | ".join(after.rows.keys),
        "columns": " | ".join(after.columns.keys),
        # As text, so that the loose tolerance does not apply to them.
        "frequencies": [
            " ".join(f"{count:g}" for count in side.frequencies)
            for side in (after.rows, after.columns)
        ],
        "options": {option: repr(value) for option, value in summary["options"].items()},
        "shape": summary["shape"],
        "median cosine with the old vectors": np.median(cosines),
        "scores": after.score(rows, columns),
    }


@question(tolerance=UPDATED)
def update_text():
    lambert("update models/text inputs/more.txt --counts counts/text --out out/model")
    model = trainer.load("out/model")
    kept = updated("text")
    # That release went on for one epoch from the vectors. A text is now fitted anew.
    del kept["scores"], kept["options"]["epochs"], kept["options"]["warm_start"]
    return kept | {
        "new word": "quince" in model,
        "similarities": model.similarity("apple", ["pear", "iron", "passion fruit"]),
        "summed counts": described(trainer.load_counts("out/model.counts")),
    }


@question(tolerance=UPDATED)
def update_log():
    model = trainer.update(trainer.load("models/shop"), "inputs/today.csv", "out/model")
    kept = updated("shop")
    # That release went on briefly from the vectors. A table is now tuned and fitted anew.
    del kept["scores"]
    for option in ("epochs", "learning_rate", "prior"):
        del kept["options"][option]
    # It also left out the tested events, which now change the keys' order and every prediction.
    del kept["frequencies"]
    return kept | {
        "rows": " | ".join(sorted(model.rows.keys)),
        "columns": " | ".join(sorted(model.columns.keys)),
        "names": [
            name for _, name in sorted(zip(model.columns.keys, model.columns.names, strict=True))
        ],
        "left to recommend": " | ".join(sorted(key for key, _ in model.recommend("bo", top=100))),
    }


# The keywords that the guides give to `trainer.train` with a data frame.
FRAMES = {
    "speeches": {"text_column": "text", "periods": "year", "cuts": [1900, 1950], "senses": 2},
    "invoices": {"columns": "customer,product", "time": "when", "skip_bad_rows": True},
    "ratings": {"model": "real", "range": (1, 5)},
}


@question(*FRAMES)
def train_on_a_frame(name):
    """Only the keys and the given options are recorded, as training itself may improve."""
    import pandas as pd

    options = FRAMES[name] | {"dim": 3, "preset": "fast", "epochs": 2}
    model = trainer.train(pd.read_csv(f"inputs/{name}.csv"), "out/model", **options)
    stored = info("out/model")["options"]
    return {
        "rows": " | ".join(model.rows.keys),
        "columns": " | ".join(model.columns.keys),
        "options": {option: stored[option] for option in options},
        "signatures": agreement("out/model", "shop" if name == "invoices" else name),
    }
