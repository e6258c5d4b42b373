"""Questions to the stored samples that need no training."""

import gzip
import http.client
import json
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

import trainer
from tests.trainer.released.answers import (
    OPTIMIZED,
    Question,
    Questions,
    command,
    info,
    lambert,
    number,
    places,
    printed,
    records,
    refusal,
    run,
)
from tests.trainer.released.samples import CHECKPOINTS, COUNTS, MODELS

TEXTS = "text", "text-posterior", "text-cased", "svd"
TABLES = "table", "table-posterior", "poisson", "negbin"
REALS = "real", "real-posterior"
BENCHMARKS = "inputs/benchmarks"

QUESTIONS = Questions()
question, commands = QUESTIONS.question, QUESTIONS.commands


def load(name):
    return trainer.load(f"models/{name}")


def keys_of(name):
    """Some rows and as many columns."""
    if name in TEXTS:
        return ["apple", "iron", "wolf"], ["pear", "nile", "café"]
    return ["ann", "007", "u5"], ["abba", "Björk", "Earth, Wind & Fire"]


def array(values):
    """An array's type, shape, first rows, and sums that change if any two rows change places."""
    values = np.asarray(values)
    weights = np.linspace(0, 2 / len(values), len(values))
    summary = {"first": values[:3], "weighted mean": weights @ values}
    return {"dtype": str(values.dtype), "shape": values.shape, **summary}


# Counts


def described(counts):
    return {
        "is Counts": isinstance(counts, trainer.Counts),
        "shape": counts.shape,
        "rows": " | ".join(counts.rows.keys),
        "columns": " | ".join(counts.columns.keys),
        "frequencies": [array(counts.rows.frequencies), array(counts.columns.frequencies)],
        "cells": cells(counts),
    }


def cells(counts):
    matrix = counts.to_scipy()
    probe = np.cos(np.outer(np.arange(matrix.shape[1]), [0, 1, 2]))
    return {"filled": matrix.nnz, "product": array(matrix @ probe)}


@question(*COUNTS)
def stored_counts(name):
    counts = trainer.load_counts(f"counts/{name}")
    counts.save("out/copy")
    return {
        "whole": described(counts),
        "copy": cells(trainer.load_counts("out/copy")),
        "split": [cells(part) for part in (*counts.split(0.2), *counts.split(0.3, seed=4))],
        "shards": len(counts.dataset(block_size=20)),
    }


def counted(line):
    lambert(f"{line} --out out/counts")
    summary = info("out/counts")
    stable = {name: summary[name] for name in ("holds", "kind", "shape", "cells", "options")}
    return described(trainer.load_counts("out/counts")) | {"info": stable}


commands(
    *(f"count {arguments}" for arguments in COUNTS.values()),
    "count inputs/corpus.txt --min-count 40 --window 2 --weighting flat --threads 1 --memory 1G",
    "count inputs/corpus.txt --max-vocab 20 --subsample 0.01 --scratch out",
    "count inputs/corpus.txt --input text --tokenizer whitespace --keep-case --encoding latin-1",
    "count inputs/plays.csv --columns artist,user --min-count 25",
    "count inputs/layout.txt --input pairs --delimiter ; --decimal comma --no-header --keep-spaces",
    "count inputs/dense.txt --input matrix --header --row-names --real",
    "count inputs/matrix.mtx --row-labels inputs/allow.txt --column-labels inputs/exclude.txt",
    "count inputs/cooccurrence.bin inputs/vocab.txt --input glove",
    read=counted,
)


@question()
def count_text():
    trainer.count_text(["inputs/corpus.txt"], out="out/counts", min_count=20, window=3)
    return [
        cells(trainer.load_counts("out/counts")),
        cells(trainer.count_text("inputs/corpus.txt")),
    ]


@question()
def count_tokens():
    lines = Path("inputs/corpus.txt").read_text("utf-8").splitlines()
    return described(trainer.count_tokens((line.split() for line in lines), min_count=20))


@question("path", "frame", "arrow", "sparse", "array")
def count_table(source):
    import pandas as pd
    import pyarrow as pa
    import scipy.sparse

    frame = pd.DataFrame({"user": [*"abab"], "item": [*"xxyx"], "count": [1, 2, 3, 4]})
    matrix = np.array([[0.0, 2.0, 1.0], [3.0, 0.0, 0.0]])
    table = {
        "path": "inputs/new-plays.csv",
        "frame": frame,
        "arrow": pa.Table.from_pandas(frame),
        "sparse": scipy.sparse.csr_array(matrix),
        "array": matrix,
    }[source]
    return [described(trainer.count_table(table, real=real)) for real in (False, True)]


# Descriptions

for path in [
    *(f"counts/{name}" for name in COUNTS),
    *(f"models/{name}" for name in MODELS),
    *(f"checkpoints/{name}" for name in CHECKPOINTS),
]:
    QUESTIONS[f"lambert info {path} --json"] = Question(partial(info, path))

commands(
    "info counts/text",
    "info models/table",
    "info checkpoints/table-tuned",
    read=lambda line: printed(re.sub(r"(?m)^libraries.*\n(  .*\n)*", "", lambert(line))),
)


# Vectors


@question(*MODELS)
def sides(name):
    def side(own):
        parts = "vectors", "norms", "factors", "biases", "frequencies"
        arrays = {part: array(getattr(own, part)) for part in parts}
        if "posterior" in name:
            arrays["deviations"] = array(own.extras["deviations"])
        return {"length": len(own), "keys": " | ".join(own.keys), **arrays}

    model = load(name)
    return {"rows": side(model.rows), "columns": side(model.columns)}


@question(*MODELS)
def vectors(name):
    model, ((a, b, c), columns) = load(name), keys_of(name)
    return {
        "one": model[a],
        "several": model[[b, c]],
        "in": [key in model for key in (a, a.upper(), "Apple", "cafe\u0301", "7", "nothing")],
        "similar": model.similar(a),
        "sum": model.similar(a, b, minus=[c], top=3),
        "columns": model.similar(columns[0], side="column", top=3),
        "3cosadd": model.analogy(a, b, c, top=3),
        "3cosmul": model.analogy(a, b, c, top=3, method="3cosmul"),
        "score of one row": model.score(a, columns),
        "score of pairs": model.score([a, b, c], columns),
        "recommend": model.recommend(a),
        "exclude": model.recommend(b, top=3, exclude=[model.recommend(b)[0][0]]),
        "allow": model.recommend(c, allow=list(model.columns.keys[20:28])),
    }


commands(
    *(f"similar models/{name} {keys_of(name)[0][0]} --top 3 --json" for name in MODELS),
    "similar models/text Apple",
    "similar models/text apple iron --minus pear --top 4 --metric angular",
    "similar models/text apple --top 2 --metric cosine --json",
    "similar models/text-posterior apple iron --minus pear --top 3 --metric euclidean --json",
    "similar models/text-posterior apple --top 3 --side column",
    "similar models/table abba --side column --top 3",
    "analogy models/text apple pear iron",
    "analogy models/text apple pear iron --top 3 --method 3cosmul --json",
    "analogy models/table abba blur Björk --top 3 --side column --json",
)


# Cells


def written(line):
    return {"printed": printed(lambert(line)), **records(Path("out/a.csv").read_text("utf-8"))}


@question("text", "text-posterior", *TABLES, *REALS)
def predictions(name):
    model, (rows, columns) = load(name), keys_of(name)
    values = [0.5, 1.25, 9.0] if name in REALS else [0, 1, 12]
    cell = model.distribution(rows[0], columns)
    return {
        "predict": model.predict([*rows, "nobody"], [*columns, columns[0]], values=[*values, 1]),
        "narrow": model.predict(rows[0], columns, level=0.5, if_nonzero=name not in REALS),
        "dtype": cell.dtype.name,
        "batch shape": list(cell.batch_shape),
        "log_prob": cell.log_prob(np.float64(values)),
        "cdf": cell.cdf(np.float64(values)),
        "sample shape": list(cell.sample(2).shape),
    }


@question(*TABLES, *REALS, tolerance=OPTIMIZED)
def fold_in(name):
    _, (x, y, z) = keys_of(name)
    model = load(name).fold_in({"bo": {x: 30, y: 4, "nothing": 2}, "cy": {z: 1, y: 2}})
    answer = {
        "keys": list(model.rows.keys),
        "factors": model.rows.factors,
        "vector": model["bo"],
        "score": model.score("cy", [x, y, z]),
        "recommend": model.recommend("bo", top=2),
    }
    if "posterior" in name:
        answer["deviations"] = model.rows.extras["deviations"]
    return answer


@question(*TABLES, *REALS)
def evaluate_table(name):
    path = "inputs/test-times.csv" if name in REALS else "inputs/test-plays.csv"
    return load(name).evaluate(path)


@question()
def evaluate_mapping():
    return load("table").evaluate({"ann": {"abba": 3, "i40": 1, "nothing": 2}}, top=30, level=0.5)


commands(
    "recommend models/table ann 007",
    "recommend models/table ann =sum --top 2 --spreadsheet",
    "recommend models/table ann 7 --allow inputs/allow.txt --exclude inputs/exclude.txt --json",
    "recommend models/real ann --top 3 --json",
    "predict models/table inputs/pairs.csv --columns 1,2 --if-nonzero --level 0.8 --json",
    "predict models/real inputs/pairs.csv --spreadsheet",
    "evaluate models/table",
    "evaluate models/table models/real --json",
    "evaluate models/table models/negbin inputs/test-plays.csv",
    "evaluate models/table inputs/test-plays.csv --top 5 --level 0.8 --input pairs --json",
    "evaluate models/real inputs/test-times.csv --json",
)
commands("recommend models/table ann --top 3 --out out/a.csv", read=written)
# These list the row `=sum`, which now needs --exact to stand without a `'` before it.
commands(
    "recommend models/table --all --top 1",
    "predict models/table inputs/pairs.csv",
    read=lambda line: command(f"{line} --exact"),
)
commands(
    "predict models/poisson inputs/pairs.csv --out out/a.csv",
    read=lambda line: written(f"{line} --exact"),
)
commands(
    "recommend models/table --fold-in inputs/new-plays.csv --top 2",
    "predict models/real inputs/new-plays.csv --fold-in inputs/new-plays.csv --input pairs --json",
    tolerance=OPTIMIZED,
)


# Benchmarks

commands(
    "evaluate models/text --resamples 0 --json",
    f"evaluate models/text {BENCHMARKS} --sections",
    f"evaluate models/text models/svd {BENCHMARKS} --json",
    f"evaluate models/text inputs/vectors.txt {BENCHMARKS} --shared-vocab --method 3cosmul --json",
    f"evaluate models/text-cased {BENCHMARKS} --keep-case --max-vocab 45 --resamples 50 "
    "--level 0.8 --seed 2 --encoding utf-8 --json",
)


def reported(report):
    def scored(score):
        names = "task", "score", "lower", "upper", "covered", "total", "pearson"
        sections = {name: scored(section) for name, section in score.sections.items()}
        return {name: getattr(score, name) for name in names} | {"sections": sections}

    return {name: scored(score) for name, score in report.items()} | {"": report.mean_similarity}


@question()
def evaluate_vectors():
    from trainer.evaluation import compare, evaluate
    from trainer.exports import keyed_vectors

    model = load("svd")
    sources = {
        "loaded": model,
        "file": "inputs/vectors.txt",
        "gensim": keyed_vectors(model),
        "tuple": (list(model.rows.keys), model.rows.vectors),
    }
    reports = compare(sources, f"{BENCHMARKS}/ratings.txt", shared_vocab=True)
    files = [f"{BENCHMARKS}/ratings.txt", f"{BENCHMARKS}/questions.txt"]
    reports["alone"] = evaluate("models/text", files)
    return {label: reported(report) for label, report in reports.items()}


@question("0", "5")
def skip_gram_objective(shift):
    from trainer.evaluation.objectives import SkipGramObjective

    objective = SkipGramObjective(trainer.load_counts("counts/text"), shift=int(shift))
    values = [objective.of(load(name)) for name in ("text", "svd")]
    return {"values": values, "deviations": [objective.deviation(value) for value in values]}


# Exports


def exported(path, form):
    path = Path(path)
    if form == "parquet":
        import pyarrow.parquet

        table = pyarrow.parquet.read_table(path)
        return {"places": places(table.column_names), **table.to_pydict()}
    if form == "projector":
        names = "vectors.tsv", "metadata.tsv"
        files = {name: fields((path / name).read_text("utf-8"), "\t") for name in names}
        config = (path / "projector_config.pbtxt").read_text("utf-8")
        return files | {"config": dict(re.findall(r'(\w+_path): "(.*)"', config))}
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return content.hex() if form == "word2vec-binary" else fields(content.decode(), " ")


def fields(text, separator):
    return [[number(field) for field in line.split(separator)] for line in text.splitlines()]


def export_command(line):
    lambert(f"{line} --out out/vectors")
    return exported("out/vectors", re.search(r"--format (\S+)", line)[1])


commands(
    *(
        f"export models/text --format {form} --max-vocab 4"
        for form in ("word2vec", "word2vec-binary", "glove", "projector", "parquet")
    ),
    "export models/svd --format glove",
    "export models/table --format word2vec --side column --replace-spaces _",
    *(
        f"export models/{name} --format parquet --fold-biases --side {side} --max-vocab 3"
        for name in ("text", "table", "real")
        for side in ("row", "column")
    ),
    read=export_command,
)


@question()
def export_function():
    from trainer.exports import export

    export("models/text", "out/words.txt.gz", "word2vec", max_vocab=3)
    export(load("table"), "out/table", "parquet", side="column", fold_biases=True, max_vocab=3)
    return [exported("out/words.txt.gz", "word2vec"), exported("out/table", "parquet")]


@question()
def gensim_vectors():
    from trainer.exports import keyed_vectors

    keyed = keyed_vectors("models/text", max_vocab=40)
    return [len(keyed), keyed.most_similar("apple", topn=3), keyed.get_vecattr("apple", "count")]


def tokens():
    import tensorflow as tf

    return tf.constant([["Apple", "cafe\u0301", "nothing"], ["iron", "ann", "007"]])


@question("text", "table")
def lookup_layer(name):
    import keras

    from trainer.exports import lookup_layer

    layer = lookup_layer(f"models/{name}", trainable=True)
    keras.Sequential([keras.Input([None], dtype="string"), layer]).save("out/again.keras")
    return {
        "vectors": layer(tokens()),
        "trainable": [len(own.trainable_weights) for own in (layer, lookup_layer(load(name)))],
        "saved again": keras.saving.load_model("out/again.keras")(tokens()),
    }


@question()
def stored_keras_file():
    import keras

    import trainer.exports.layer  # noqa: F401

    classifier = keras.saving.load_model("classifier.keras")
    return {"vectors": classifier.layers[0](tokens()), "output": classifier(tokens())}


# The SavedModel


def served(path, rows, columns):
    """Every signature's inputs, outputs and answers.

    Vectors are given by their products with the model's first few, which no rotation changes.
    """
    import tensorflow as tf

    def specs(tensors):
        return [[name, own.dtype.name, str(own.shape)] for name, own in sorted(tensors.items())]

    model, lookup = trainer.load(path), tf.saved_model.load(path)
    rows, columns = [rows[0].upper(), "nothing", *rows], [columns[0], columns[1], *columns]
    sentences = [f"The {rows[0]}, and {rows[3]}!", "", "nothing"]
    inputs = {"rows": rows, "columns": columns, "top": 2, "sentences": sentences}
    answers = {"call": lookup(tf.constant([rows, rows])).numpy() @ model.rows.vectors[:4].T}
    for name, signature in lookup.signatures.items():
        side, keys = (model.columns, columns) if "column" in name else (model.rows, rows)
        given = inputs | {"keys": rows + columns if name == "known" else keys}
        wanted = signature.structured_input_signature[1]
        if not wanted.keys() <= given.keys():  # a signature that was added later
            continue
        results = signature(**{key: tf.constant(given[key]) for key in wanted})
        if "vectors" in results:
            results["vectors"] = results["vectors"].numpy() @ side.vectors[:4].T
        answers[name] = {
            "inputs": specs(wanted),
            "outputs": {key: spec for key, *spec in specs(signature.structured_outputs)},
            "results": dict(sorted(results.items())),
        }
    return dict(sorted(answers.items()))


@question("text", "table", "real")
def signatures(name):
    return served(f"models/{name}", *keys_of(name))


@question()
def frozen_keras_layer():
    import keras

    return keras.layers.TFSMLayer("models/svd", call_endpoint="serving_default")(tokens()[0])


# The explorer


def visited(serve, *routes):
    """Gets each route from the server that `serve` starts on loopback, and then stops that."""
    import uvicorn

    def get(port, route):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        try:
            connection.request("GET", route)
            response = connection.getresponse()
            content = response.read()
        finally:
            connection.close()
        if not route.startswith("/api/"):
            return {"status": response.status, "html": b"<html" in content}
        return {"status": response.status, "json": steady(json.loads(content))}

    def visit(server):
        try:
            port = server.servers[0].sockets[0].getsockname()[1]
            return {route: get(port, route) for route in routes}
        finally:
            server.should_exit = True

    startup, visits = uvicorn.Server.startup, []

    async def start_and_visit(server, *arguments, **keywords):
        await startup(server, *arguments, **keywords)
        visits.append(pool.submit(visit, server))

    with ThreadPoolExecutor(1) as pool:
        with mock.patch.object(uvicorn.Server, "startup", start_and_visit):
            serve()
        return visits[0].result()


def steady(reply):
    """Without wording and versions, and without the signs of a map's axes, which are arbitrary."""
    for point in reply.get("map", {}).get("points", []):
        point.update(x=abs(point["x"]), y=abs(point["y"]))
    return reply | {name: True for name in ("error", "note", "libraries") if name in reply}


@question("text", "text-posterior", "svd", "real")
def explorer(name):
    from trainer.explorer import explore

    (a, b, c), (x, _, _) = keys_of(name)
    return visited(
        lambda: explore(f"models/{name}" if name == "text" else load(name), port=0),
        "/api/model",
        "/api/complete?text=a",
        f"/api/neighbours?key={a}&top=4",
        f"/api/analogy?a={a}&b={b}&c={c}&top=3",
        f"/api/pair?row={a}&column={x}",
        f"/api/recommend?row={a}&top=3",
    )


@question()
def explorer_command():
    line = (
        "explore models/table --port 0 --host 127.0.0.1 --names inputs/names.csv "
        "--row-names inputs/names.csv --name-columns id,name --encoding utf-8"
    )

    def serve():
        assert re.search(r"http://127\.0\.0\.1:\d+/", lambert(line))

    return visited(
        serve,
        "/",
        "/api/model",
        "/api/complete?text=the&side=column",
        "/api/neighbours?key=abba&side=column",
        "/api/neighbours?key=anm",
        "/api/analogy?a=ann&b=007&c=7&method=3cosmul",
        "/api/pair?row=ann&column=abba",
        "/api/recommend?row=ann",
    )


# Fitting a column


def with_kind_s(line):
    """The default was `s`, and is now `auto`."""
    return command(f"{line} --kind s")


commands(
    "fit inputs/athletes.csv --column bmi",
    "fit inputs/athletes.csv --column bmi --by sex --level 0.9 --json",
    "fit inputs/athletes.csv --column bmi --base student-t --df 6 --max-iterations 500 --json",
    read=with_kind_s,
    tolerance=OPTIMIZED,
)
commands(
    "fit inputs/athletes.csv --column 2 --kind hh --method igmm --header --delimiter , --json",
    tolerance=OPTIMIZED,
)


@question()
def fit_plot():
    lambert("fit inputs/athletes.csv --column bmi --plot out/bmi.svg")
    return "<svg" in Path("out/bmi.svg").read_text("utf-8")


@question(tolerance=OPTIMIZED)
def fit_result():
    import tfp_lambert

    # The default now cuts these positive values at 0.
    result = tfp_lambert.fit(
        [3.1, 2.4, 9.8, 4.0, 2.9, 5.5, 3.3, 2.2, 7.1, 3.8], "s", support="none"
    )
    names = "params", "standard_errors", "covariance", "log_likelihood", "aic", "bic"
    names += "converged", "failure", "kind", "method", "base", "size"
    return {name: getattr(result, name) for name in names} | {
        "intervals": result.confidence_intervals(),
        "symmetry": result.symmetry_test(),
        "summary": printed(result.summary()),
        "quantile": result.distribution.quantile(0.99),
    }


# Mistakes

commands(
    "similar models/text aple",
    "similar models/table abba",
    "similar counts/text apple",
    "similar models/text apple --no-such-flag",
    "info inputs",
    "recommend models/table",
    "recommend models/text --fold-in inputs/new-plays.csv",
    "predict models/svd inputs/pairs.csv",
    "evaluate models/poisson",
    "export models/table --format glove --side column --out out/vectors",
    "train counts/text --model glove --shift 2 --out out/model",
    "train counts/table --model real --out out/model",
    "train counts/text --out inputs",
    "fit inputs/athletes.csv --column nothing",
    read=run,
)


@question()
def mistakes():
    text, table, counts = load("text"), load("table"), trainer.load_counts("counts/text")
    calls = {
        "unknown word": lambda: text["aple"],
        "unknown neighbour": lambda: text.similar("aple"),
        "unknown row": lambda: table.recommend("ANN"),
        "unknown column": lambda: table.score("ann", "nothing"),
        "unknown method": lambda: text.analogy("apple", "pear", "iron", method="nothing"),
        "unequal lengths": lambda: table.score(["ann", "7"], ["abba", "blur", "i9"]),
        "no probabilities": lambda: load("text-cased").predict("apple", "pear"),
        "no model": lambda: trainer.load("inputs"),
        "no counts": lambda: trainer.load_counts("models/text"),
        "no file": lambda: trainer.count_text(["inputs/nothing.txt"]),
        "bad fraction": lambda: counts.split(2),
        "bad option": lambda: trainer.train(counts, "out/model", dim=0),
        "unknown option": lambda: trainer.train(counts, "out/model", nothing=1),
        "unknown likelihood": lambda: trainer.MatrixFactorization(counts, 2, "nothing"),
    }
    return {name: refusal(call) for name, call in calls.items()}
