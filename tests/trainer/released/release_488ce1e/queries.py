"""Questions to the samples of 488ce1e that need no training."""

import json
import re
from pathlib import Path

import numpy as np

import trainer
from tests.trainer.released.answers import (
    OPTIMIZED,
    Questions,
    info,
    lambert,
    places,
    printed,
    records,
    refusal,
    run,
)
from tests.trainer.released.queries import (
    array,
    counted,
    described,
    export_command,
    load,
    visited,
    with_kind_s,
    written,
)
from tests.trainer.released.release_488ce1e.samples import CHECKPOINTS, COUNTS, MODELS

QUESTIONS = Questions()
question, commands = QUESTIONS.question, QUESTIONS.commands
# These build TensorFlow graphs, which takes too long for `make quick`.
WITH_TENSORFLOW = Questions()

TEXTS = "text", "text-posterior", "speeches", "parties"
LOGS = "shop", "sales"
TABLES = *LOGS, "plays", "plays-posterior"
REALS = "ratings", "real", "real-posterior"
SENTENCES = ["The wolf and the bear.", "New York", "goldenness", "Café, applesauce!", "qqq", ""]


def keys_of(name):
    """Three rows and three columns."""
    if name in TEXTS:
        return ["apple", "iron", "wolf"], ["pear", "nile", "café"]
    return ["1", "2", "3"] if name == "baskets" else ["c0", "c1", "c7"], ["p0", "p5", "p9"]


def attributes(value, *names):
    return {name: getattr(value, name) for name in names}


# Counts and descriptions


@question(*COUNTS)
def stored_counts(name):
    counts = trainer.load_counts(f"counts/{name}")
    counts.save("out/copy")
    return [described(counts), described(trainer.load_counts("out/copy"))]


commands(
    *(f"count {arguments}" for arguments in COUNTS.values()),
    "count inputs/corpus.txt inputs/more.txt --periods files",
    "count inputs/dates.csv --columns who,what --time when --date-order dmy",
    "count inputs/lists.txt --input lists",
    "count inputs/baskets.txt --input baskets",
    read=counted,
)


@question()
def count_in_python():
    import pandas as pd

    speeches = pd.read_csv("inputs/speeches.csv")
    return [
        described(trainer.count_text(speeches, text_column="text", periods="year", cuts=[1900])),
        described(trainer.count_table([["milk", "jam"], ["jam", "tea"]], input="baskets")),
    ]


commands(
    *(f"info counts/{name} --json" for name in COUNTS),
    *(f"info models/{name} --json" for name in MODELS),
    *(f"info checkpoints/{name} --json" for name in CHECKPOINTS),
    read=lambda line: info(line.split()[1]),
)
commands(
    "info models/shop",
    "info models/speeches",
    read=lambda line: printed(re.sub(r"(?m)^libraries.*\n(  .*\n)*", "", lambert(line))),
)


# Vectors


@question(*MODELS)
def vectors(name):
    def arrays(side):
        parts = "vectors", "factors", "biases", "frequencies"
        answer = {part: array(getattr(side, part)) for part in parts}
        if "posterior" in name:
            answer["deviations"] = array(side.extras["deviations"])
        return answer | {"keys": " | ".join(side.keys)}

    model, ((a, b, c), columns) = load(name), keys_of(name)
    return {
        "rows": arrays(model.rows),
        "columns": arrays(model.columns),
        "length": len(model),
        "first keys": list(model)[:3],
        "one": model[a],
        "similar": model.similar(a, b, minus=[c], top=3),
        "analogy": model.analogy(a, b, c, top=3),
        "score": model.score([a, b, c], columns),
    }


commands(
    "similar models/text 'New York' --top 3 --json",
    "similar models/text goldenness --guess --top 3 --json",
    "similar models/text apple --min-support 200 --top 3",
    "similar models/text-posterior apple --top 3 --json",
    "similar models/speeches mouse --period 1990 --top 3 --json",
    "similar models/shop 'item 4' --side column --top 3",
    "similar models/shop p4 --side column --min-support 60 --top 3 --json",
    "analogy models/plays 'Red Kite' p1 p2 --side column --top 3 --json",
)


# Unseen words, sentences and search


@question(*TEXTS)
def embed(name):
    model = load(name)
    return {
        "texts": model.embed(SENTENCES),
        "dtype": str(model.embed(SENTENCES).dtype),
        "one": model.embed("rio de janeiro"),
        "tokens": model.embed([["apple", "pears"], ["wolf"]]),
        "similarity": model.similarity("a wolf and a bear", "the tigers"),
        "similarities": model.similarity("apples", SENTENCES[:3]),
        "guess": model.similar("riverside", guess=True, top=3),
    }


@question()
def search():
    import pandas as pd

    model, frame = load("text"), pd.read_csv("inputs/texts.csv")
    return {
        "list": model.search(SENTENCES, "tigers", top=2),
        "file": model.search("inputs/texts.txt", "water"),
        "frame": model.search(frame, "water", text_column="review"),
    }


@question()
def embed_files():
    import pyarrow.parquet

    from trainer.exports import embed_file

    lambert("embed models/text inputs/texts.txt --out out/lines.npy")
    lambert("embed models/text inputs/texts.csv --text-column review --out out/cells.parquet")
    embed_file("models/text", "inputs/texts.csv", "out/cells.npy", text_column="review")
    table = pyarrow.parquet.read_table("out/cells.parquet")
    return {
        "lines": np.load("out/lines.npy"),
        "cells": np.load("out/cells.npy"),
        "parquet": {"places": places(table.column_names), **table.to_pydict()},
    }


commands(
    "search models/text inputs/texts.txt 'the tigers' --top 2",
    "search models/text inputs/texts.txt golden loans --json",
    "search models/text inputs/texts.csv water --text-column review --json",
    "evaluate models/text inputs/benchmarks --json",
    "evaluate models/text inputs/benchmarks/words.txt --guess --json",
)
commands("search models/text inputs/texts.txt qqq", read=run)

# `search` now leaves out the texts that do not match, and finds a word that the model lacks.
for name, narrow in {
    "search": lambda answer: {form: matches[0] for form, matches in answer.items()},
    "'the tigers' --top 2": lambda answer: {"printed lines": answer["printed lines"][:2]},
    "golden loans --json": lambda answer: answer["matches"][0],
    "water --text-column review --json": lambda answer: answer["matches"][0],
    "qqq": lambda answer: None,
}.items():
    (full_name,) = (key for key in QUESTIONS if "search" in key and key.endswith(name))
    QUESTIONS.narrow(full_name, narrow)


# Periods and senses


@question("speeches", "parties")
def periods(name):
    def in_period(period):
        view = model.in_period(period)
        return {
            "vector": view["mouse"],
            "embed": view.embed("the mouse"),
            "similarity": view.similarity("mouse", "iron"),
            "similar": model.similar("mouse", period=period, top=3),
        }

    model = load(name)
    return {"periods": model.periods, "views": [in_period(period) for period in model.periods]}


@question()
def change():
    import pandas as pd

    model, names = load("speeches"), ("word", "change", "p_value", "q_value", "documents")
    (mouse,) = model.change("mouse", between=(1860, 1990))
    frame = pd.DataFrame(model.change(all=True))
    return {
        "top": [attributes(word, *names) for word in model.change(top=3)],
        "mouse": attributes(mouse, *names, "neighbours", "gained", "lost"),
        "frame": {"rows": len(frame), "places": places(frame.columns)},
    }


@question()
def senses():
    def listed(*arguments):
        names = "probability", "share", "neighbours", "vector"
        return [attributes(sense, *names) for sense in model.senses(*arguments)]

    model = load("speeches")
    return {
        "alone": listed("bank"),
        "in a sentence": listed("bank", "The bank of the Nile river"),
        "one sense": listed("apple"),
        "vectors": model.sense_vectors(["bank", "bank"], ["a bank loan", "the river bank"]),
    }


commands(
    "change models/speeches --top 3",
    "change models/speeches mouse --top 3",
    "change models/speeches mouse bank --between 1920 1990 --json",
    "change models/parties --top 3 --json",
    "senses models/speeches bank --top 3",
    "senses models/speeches bank --sentence 'gold in the bank' --top 3 --json",
)
commands("change models/speeches --all", read=lambda line: records(lambert(line)))
commands("change models/speeches --all --spreadsheet --out out/a.csv", read=written)


# `change` is now another measure, which puts the words in another order. Their tests are the same.
def tests_by_word(words):
    return {word["word"]: word | {"change": None} for word in words}


def only_mouse(answer):
    return answer | {"top": tests_by_word([answer["top"][0], answer["mouse"]]), "mouse": None}


def without_figures(answer):
    lines = [line for line in answer["printed lines"] if line[0] not in ("coin", "irons")]
    return {"printed lines": [line[:1] + line[-2:] for line in lines[:2]] + lines[2:]}


QUESTIONS.narrow("change", only_mouse)
for line, narrow in {
    "speeches --top 3": without_figures,
    "speeches mouse --top 3": without_figures,
    "speeches mouse bank --between 1920 1990 --json": tests_by_word,
    "parties --top 3 --json": lambda words: [dict.fromkeys(word) for word in words],
    "speeches --all": lambda table: table | {"lines": tests_by_word(table["lines"])},
    "speeches --all --spreadsheet --out out/a.csv": lambda table: table["places"],
}.items():
    QUESTIONS.narrow(f"lambert change models/{line}", narrow)


# Recommendations


@question(*TABLES, "baskets")
def recommend(name):
    model, ((a, b, _), (x, y, _)) = load(name), keys_of(name)
    return {
        "plain": model.recommend(a, top=5),
        "repeats": model.recommend(a, top=5, repeats=True),
        "explained": model.recommend(b, top=3, repeats=True, explain=True),
        "basket": model.recommend(basket=[x, y], exclude=["p4"], top=5),
        "quantities": model.recommend(basket={x: 6, y: 1}, top=3, explain=True),
        "empty basket": model.recommend(basket=[], top=3),
    }


@question()
def names_and_features():
    shop = load("shop")
    return {
        "from the log": list(shop.columns.names),
        "from a file": list(load("plays").columns.names),
        "unsold column": shop.recommend("c0", allow=["new-toys"], explain=True),
        "its prediction": shop.predict("c0", "new-toys"),
        "row with only features": shop.recommend("c170", top=3),
    }


commands(
    "recommend models/shop c0 c1 --top 3 --explain",
    "recommend models/shop c0 --top 3 --repeats --explain --json",
    "recommend models/shop c0 --allow inputs/allow.txt --exclude inputs/exclude.txt --repeats",
    "recommend models/shop --basket p0 'Item 4' --top 3 --explain",
    "recommend models/shop --top 3 --json --basket",
    "recommend models/plays c0 --top 3 --explain --json",
    "recommend models/ratings c0 --top 3",
)
commands("recommend models/sales --all --top 1 --out out/a.csv", read=written)


# Predictions, folding in and held-out figures


@question("text", "text-posterior", *TABLES, *REALS)
def predict(name):
    model, (rows, columns) = load(name), keys_of(name)
    return {
        "values": model.predict([*rows, "nobody"], [*columns, columns[0]], values=[1, 3, 5, 1]),
        "narrow": model.predict(rows[0], columns, level=0.5, if_nonzero=name not in REALS),
        "wide": model.predict(rows[0], columns, level=0.999),
    }


@question(*TABLES, *REALS, tolerance=OPTIMIZED)
def fold_in(name):
    visitors = {"bo": {"p0": 5, "p4": 4, "nothing": 2}, "cy": {"p9": 1, "p5": 2}}
    model = load(name).fold_in("inputs/today.csv" if name in LOGS else visitors)
    answer = {
        "keys": list(model.rows.keys),
        "factors": model.rows.factors,
        "recommend": model.recommend("bo", top=3),
        "predict": model.predict("bo", ["p0", "p7"]),
    }
    if "posterior" in name:
        answer["deviations"] = model.rows.extras["deviations"]
    return answer


@question("plays", "plays-posterior", *REALS)
def evaluate(name):
    table = "times" if name.startswith("real") else name.removesuffix("-posterior")
    return load(name).evaluate(f"inputs/test-{table}.csv", by_size=True)


@question(tolerance=OPTIMIZED)
def baselines():
    return load("plays").evaluate("inputs/test-plays.csv", baselines=True)


@question()
def coverage_plot():
    lambert("evaluate models/real --plot out/coverage.png")
    return Path("out/coverage.png").read_bytes().startswith(b"\x89PNG")


commands(
    "predict models/shop inputs/pairs.csv --columns 1,2,3",
    "predict models/ratings inputs/pairs.csv",
    "predict models/real inputs/pairs.csv --level 0.99 --json",
    *(f"evaluate models/{name} --json" for name in ("shop", "plays", "ratings", "real")),
    "evaluate models/ratings",
    "evaluate models/sales inputs/today.csv --repeats --json",
)
commands(
    "evaluate models/shop --baselines",
    "evaluate models/shop --baselines --repeats --json",
    "evaluate models/text-posterior inputs/benchmarks --json",
    "recommend models/shop --fold-in inputs/today.csv --top 2 --explain",
    "predict models/ratings inputs/visitors.csv --fold-in inputs/visitors.csv --json",
    "fit inputs/trial.csv --column response --kind auto --quantiles 0.5,0.99 --json",
    tolerance=OPTIMIZED,
)
commands(
    "fit inputs/trial.csv --column response --on dose,arm --json",
    read=lambda line: with_kind_s(f"{line} --support none"),  # the default now cuts at 0
    tolerance=OPTIMIZED,
)


# Exports

commands(
    "export models/text --format word2vec --replace-spaces _",
    "export models/speeches --format parquet --period 1990 --max-vocab 5",
    "export models/speeches --format glove --senses",
    "export models/shop --format parquet --fold-biases --side column --max-vocab 3",
    "export models/ratings --format parquet --fold-biases --max-vocab 3",
    read=export_command,
)


# The explorer's documented routes


@question("speeches", "shop", "ratings")
def explorer(name):
    from trainer.explorer import explore

    (a, b, c), (x, _, _) = keys_of(name)
    return visited(
        lambda: explore(f"models/{name}", port=0),
        "/api/model",
        f"/api/complete?text={a[:2]}",
        f"/api/neighbours?key={a}&top=4",
        f"/api/analogy?a={a}&b={b}&c={c}&top=3",
        f"/api/pair?row={a}&column={x}",
        f"/api/recommend?row={a}&top=3",
    )


# Mistakes

commands(
    "change models/text",
    "senses models/text bank",
    "similar models/speeches mouse --period nothing",
    "embed models/shop inputs/texts.txt --out out/vectors.npy",
    "export models/text --format glove --out out/vectors",
    "count inputs/dates.csv --columns who,what --time when --out out/counts",
    "train inputs/ratings.csv --model real --range 2,4 --out out/model",
    "update models/speeches inputs/more.txt --counts counts/speeches --out out/model",
    "update models/text inputs/more.txt --out out/model",
    read=run,
)


@question()
def mistakes():
    text, shop = load("text"), load("shop")
    calls = {
        "no guess in a lookup": lambda: text["goldenness"],
        "no periods": lambda: text.in_period(1990),
        "no senses": lambda: text.senses("bank"),
        "no text": lambda: shop.embed("wolf"),
        "unknown word": lambda: load("speeches").change("nothing"),
        "outside the range": lambda: load("ratings").fold_in({"bo": {"p0": 9}}),
    }
    return {name: refusal(call) for name, call in calls.items()}


# TensorFlow and Keras


@WITH_TENSORFLOW.question("text", "shop", "plays-posterior", *REALS)
def distribution(name):
    rows, columns = keys_of(name)
    cells, values = load(name).distribution(rows[0], columns), np.float64([1, 3, 5])
    return {
        "log_prob": cells.log_prob(values),
        "cdf": cells.cdf(values),
        "sample shape": list(cells.sample(2).shape),
    }


def served(path, name):
    """The inputs, outputs and answers of the signatures of a model with the keys of `name`."""
    import tensorflow as tf

    def specs(tensors):
        return {key: [spec.dtype.name, str(spec.shape)] for key, spec in sorted(tensors.items())}

    rows, columns = ([*keys, "nothing"] for keys in keys_of(name))
    inputs = {
        "rows": rows,
        "columns": columns,
        "top": 2,
        "texts": SENTENCES,
        "sentences": ["a bank loan", "the river bank", "", "the wolf"],
        "periods": ["..1900", "1950..", "red", "1950.."],
        "values": [1.0, 3.0, 1.0, 1.0],
        "baskets": [0, 0, 1, 2],
        "exclude": ["p4"],
    }
    loaded, answers = tf.saved_model.load(path), {}
    for title, signature in sorted(loaded.signatures.items()):
        keys = columns if "column" in title or "basket" in title else rows
        if title == "sense_vectors":
            keys = ["bank", "bank", "apple", "nothing"]
        given, wanted = inputs | {"keys": keys}, signature.structured_input_signature[1]
        if not wanted.keys() <= given.keys():  # a signature that was added later
            continue
        results = signature(**{key: tf.constant(given[key]) for key in wanted})
        answers[title] = {
            "inputs": list(specs(wanted).items()),
            "outputs": specs(signature.structured_outputs),
            "results": dict(sorted(results.items())),
        }
    return answers | {"call": loaded(tf.constant(rows))}


@WITH_TENSORFLOW.question("text", "speeches", "shop", "ratings")
def signatures(name):
    return served(f"models/{name}", name)


@WITH_TENSORFLOW.question()
def text_layer():
    import tensorflow as tf

    from trainer.exports import text_layer

    texts = tf.constant(SENTENCES)
    trainable = text_layer("models/text", trainable=True)
    return {
        "tokens": trainable(texts),
        "trainable": len(trainable.trainable_weights),
        "pooled": text_layer("models/text", pooled=True)(texts),
        "in a period": text_layer(load("speeches").in_period(1990), pooled=True)(texts),
    }


@WITH_TENSORFLOW.question()
def stored_text_layer():
    import keras
    import tensorflow as tf

    import trainer.exports.layer  # noqa: F401

    return keras.saving.load_model("classifier.keras")(tf.constant(SENTENCES))


@WITH_TENSORFLOW.question("text", "speeches", tolerance=OPTIMIZED)
def stored_keras_model(name):
    """A `.keras` file loads, scores, gives a config that builds a model, and exports."""
    import keras

    model_class = trainer.MatrixFactorization  # registers the class with Keras
    model = keras.saving.load_model(f"{name}.keras")
    scores = model((np.array([0, 1, 5]), np.array([2, 3, 4])))
    rebuilt = model_class.from_config(json.loads(json.dumps(model.get_config())))
    model.attach(trainer.load_counts(f"counts/{name}"))
    model.export("out/model")
    exported, (rows, columns) = trainer.load("out/model"), keys_of(name)
    return {
        "is a MatrixFactorization": isinstance(model, model_class),
        "scores": scores,
        "config survives": json.dumps(rebuilt.get_config()) == json.dumps(model.get_config()),
        "exported scores": exported.score(rows, columns),
        "exported products": exported[rows] @ exported[columns].T,
        "signatures": agreement("out/model", name),
    }


def agreement(path, name):
    """The signatures of a newly written model, and whether they answer as `trainer.load` does."""

    def agrees(title, output, expected):
        found = answers[title]["results"][output].numpy()[: len(expected)]
        return bool(np.allclose(found, expected, atol=1e-4))

    model, answers, (rows, columns) = trainer.load(path), served(path, name), keys_of(name)
    del answers["call"]
    best = [score for _, score in model.recommend(rows[0], top=2)]
    checks = {
        "serving_default": agrees("serving_default", "vectors", model[rows]),
        "score": agrees("score", "scores", model.score(rows, columns)),
        "recommend": agrees("recommend", "scores", best),
    }
    if name in TEXTS:
        checks["embed"] = agrees("embed", "vectors", model.embed(SENTENCES))
    if name == "speeches":
        sense = model.sense_vectors(["bank"], ["a bank loan"])
        checks["sense_vectors"] = agrees("sense_vectors", "vectors", sense)
        early = model.in_period("..1900")[rows[:1]]
        checks["period_vectors"] = agrees("period_vectors", "vectors", early)
    if name in LOGS:
        repeats = [score for _, score in model.recommend(rows[0], top=2, repeats=True)]
        checks["recommend_repeats"] = agrees("recommend_repeats", "scores", repeats)
        basket = model.recommend(basket={"p0": 1, "p5": 3}, exclude=["p4"], top=2)
        checks["recommend_basket"] = agrees("recommend_basket", "scores", [x for _, x in basket])
    assert all(checks.values()), f"The SavedModel and trainer.load disagree: {checks}"
    return {title: [answer["inputs"], answer["outputs"]] for title, answer in answers.items()}
