"""What each route answers, for each kind of model."""

import dataclasses
import json
import shutil
import socket

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import tfp_lambert
import trainer
from tests.trainer import samples, shop
from tests.trainer.server.running import ask, ranking, refused, served


@pytest.fixture(scope="module")
def model():
    return shop.run().model


@pytest.fixture(scope="module")
def store(model):
    with served(model.path) as client:
        yield client


@pytest.fixture(scope="module")
def text():
    with served(samples.text_model()) as client:
        yield client


@pytest.fixture(scope="module")
def numbered():
    """A Poisson model whose row `i` is `500 + i`, and whose column `j` is `100 + j`."""
    model = trainer.load(samples.table_model())
    rows = dataclasses.replace(model.rows, keys=[str(500 + i) for i in range(len(model.rows))])
    columns = dataclasses.replace(model.columns, keys=[str(100 + j) for j in range(30)])
    with served(dataclasses.replace(model, rows=rows, columns=columns)) as client:
        yield client


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    random = np.random.default_rng(0)
    x = {'size "in"': random.uniform(0, 9, 200), "shop": random.choice(["7", "B"], 200)}
    x["shop"] = pd.Series(x["shop"], dtype="category")
    x["day"] = np.datetime64("2024-01-01") + random.integers(300, size=200)
    y = 2 * x['size "in"'] + 5 * (x["shop"] == "B") + random.normal(size=200)
    result = tfp_lambert.regress(x, y, kind="s", support=None, link="identity")
    result.export(path := tmp_path_factory.mktemp("fit") / "line")
    with served(path) as client:
        yield client, result


@pytest.mark.parametrize(
    "question",
    [
        {"row": "c3", "top": 4},
        {"basket": ["p8", "p12"], "exclude": ["p16"], "diversity": 0.5},
        {"basket": {"p8": 3, "p13": 1}, "allow": ["p9", "p16", "p20"]},
        {"row": "c3", "basket": ["p8"], "where": {"tags": "garden"}},
        {"row": "c3", "next": True},
    ],
)
def test_recommendations_are_pythons(store, model, question):
    answer = ask(store, "recommend", **question)
    samples.assert_same_ranking(ranking(answer), model.recommend(**question))
    assert (answer["best_sellers"], answer["unknown_row"], answer["skipped"]) == (False, False, [])
    sold = [result for result in answer["results"] if result["column"] not in shop.UNSOLD]
    assert [result["name"] for result in sold] == [shop.title_of(x["column"]) for x in sold]


def test_without_its_data_it_answers_and_says_what_it_lacks(store, model, tmp_path):
    with served(shutil.copytree(model.path, tmp_path / "model")) as client:
        for question in ({"row": "c3"}, {"basket": ["p8"], "next": True}):
            assert ask(client, "recommend", **question) == ask(store, "recommend", **question)
        assert ".data" in ask(client, "recommend", row="c3", next=True)["warnings"][0]
    assert not ask(store, "recommend", row="c3", next=True)["warnings"]


def test_whole_numbers_are_identifiers(numbered):
    factors = samples.table_factors()
    starts, seen = factors.seen
    scores = factors.columns.factors @ factors.rows.factors[2] + factors.columns.biases
    best = [100 + int(j) for j in np.argsort(-scores) if j not in seen[starts[2] : starts[3]]]
    answer = ask(numbered, "recommend", row=502, exclude=[best[0]], top=3)
    assert [int(column) for column, _ in ranking(answer)] == best[1:4]
    assert ask(numbered, "recommend", basket=[101]) == ask(numbered, "recommend", basket=["101"])
    assert ask(numbered, "similar", words=101) == ask(numbered, "similar", words=["101"])


def test_what_is_unknown_is_skipped_and_the_answer_says_so(store, model):
    best_sellers = ask(store, "recommend")
    samples.assert_same_ranking(ranking(best_sellers), model.recommend(basket=[]))
    assert ask(store, "recommend", row="c3x") == best_sellers | {"unknown_row": True}
    assert ask(store, "recommend", basket=["p8x"]) == best_sellers | {"skipped": ["p8x"]}
    assert best_sellers["best_sellers"]
    for route, field in (("recommend", "basket"), ("similar", "words")):
        known = ask(store, route, **{field: ["p8"]})
        assert ask(store, route, **{field: [7, "p8"]}) == known | {"skipped": ["7"]}
    assert ask(store, "similar", words="p8x") == {"results": [], "skipped": ["p8x"]}


def test_of_real_values_an_unknown_row_gets_the_best_of_an_average_one():
    factors = samples.real_factors()
    rows, columns = factors.rows, factors.columns
    scores = rows.factors @ columns.factors.T + rows.biases[:, None] + columns.biases
    means = 100 + 10 * scores.mean(axis=0)
    with served(samples.real_model()) as client:
        answer = ask(client, "recommend", row="Ann Le", top=3)
        assert "table of counts" in refused(client, "recommend", basket=["item1"])
    expected = [(samples.ITEMS[column], means[column]) for column in np.argsort(-means)[:3]]
    samples.assert_same_ranking(ranking(answer), expected)
    assert answer["unknown_row"]


def test_no_answer_has_a_history_or_another_customer(store, model):
    bought = shop.before().query("customer == 'c3'")["product"].iloc[0]
    assert "history" in refused(store, "recommend", row="c3", explain=True)
    assert "history" in refused(store, "recommend", row="c3", basket=["p8"], repeats=True)
    assert "repeats" in refused(store, "recommend", basket=["p8"], repeats=True)
    assert "people" in refused(store, "similar", words=["c3"], side="row")
    assert model.predict("c3", bought)["observed"] > 0
    (result,) = ask(store, "predict", rows="c3", columns=bought)["results"]
    assert set(result) <= {"row", "column", "median", "lower", "upper", "prob_nonzero", "mean"}

    texts = [store.get(path).text for path in ("/openapi.json", "/health")]
    texts.append(store.post("/predict", json={"rows": "c3x", "columns": "p8"}).text)
    texts.append(store.post("/predict", content="{").text)
    assert not [key for key in model.rows.keys if f'"{key}"' in "".join(texts).replace("'", '"')]
    because = ask(store, "recommend", basket=["p8"], explain=True)["results"][0]["because"]
    assert because == model.recommend(basket=["p8"], explain=True)[0][2]


def test_pairs_get_their_poisson_distribution(numbered):
    factors = samples.table_factors()
    row, column = factors.rows, factors.columns
    rate = np.exp(row.factors[1] @ column.factors[4] + row.biases[1] + column.biases[4])
    question = {"rows": [501, 9, 501], "columns": [104, 104, "x"], "values": [2, 2, None]}
    answer = ask(numbered, "predict", **question, level=0.5)
    first, second, third = answer["results"]
    assert [first["lower"], first["upper"]] == stats.poisson.ppf([0.25, 0.75], rate).tolist()
    assert first["log_prob"] == pytest.approx(stats.poisson.logpmf(2, rate), rel=1e-4)
    assert second == dict.fromkeys(first) | {"row": "9", "column": "104"}
    assert (third["median"], answer["unknown_rows"], answer["skipped"]) == (None, ["9"], ["x"])
    assert "2 values for 1" in refused(numbered, "predict", rows=501, columns=104, values=[1, 2])


def test_words_have_gensims_neighbours_and_texts_their_vectors(text):
    gensim = samples.keyed_vectors(samples.WORDS, samples.text_factors().rows.vectors)
    answer = ask(text, "similar", words=["King", "woman"], minus="man", top=5)
    expected = gensim.most_similar(["king", "woman"], ["man"], topn=5)
    samples.assert_same_ranking(ranking(answer, "word"), expected)
    assert "Did you mean 'king'" in refused(text, "similar", words=["kign"])

    answer = ask(text, "embed", texts=["King!", "", ["king"]])
    king = gensim.get_vector("king", norm=True)
    np.testing.assert_allclose(answer["vectors"], [king, 0 * king, king], atol=1e-6)
    assert answer["empty"] == [1]
    np.testing.assert_allclose(ask(text, "embed", texts="king")["vectors"], king, atol=1e-6)


def test_a_fit_predicts_rows_by_column_or_one_by_one(line):
    client, result = line
    x = {'size "in"': [1, 4.5, 2], "shop": [7, "B", "new"], "y": [2, None, 1]}
    x["day"] = ["2024-03-01", "2024-03-02T01:00:00+01:00", "2024-03-01"]
    days = np.array(["2024-03-01", "2024-03-02"], "datetime64[D]")
    answer = ask(client, "predict", x=x, quantiles=[0.99])
    expected = result.distribution_at({'size "in"': [1, 4.5], "shop": ["7", "B"], "day": days})
    first, second, third = answer["results"]
    np.testing.assert_allclose([first["q0.99"], second["q0.99"]], expected.quantile(0.99))
    assert first["log_prob"] == pytest.approx(float(expected.log_prob([2.0, 2.0])[0]))
    assert (second["log_prob"], set(third.values())) == (None, {None})
    assert "1 of 3 rows have no answer" in answer["warnings"][0]

    rows = [dict(zip(x, row, strict=True)) for row in zip(*x.values(), strict=True)]
    assert ask(client, "predict", x=rows, quantiles=[0.99]) == answer
    assert ask(client, "predict", x=rows[0], quantiles=[0.99])["results"] == [first]
    assert "Did you mean 'shop'" in refused(client, "predict", x=x | {"shopp": 1})
    assert "lacks 'shop'" in refused(client, "predict", x=[rows[0], {'size "in"': 1}])
    assert "is no date" in refused(client, "predict", x=rows[0] | {"day": "1/3/24"})
    assert "must hold a number" in refused(client, "predict", x=rows[0] | {'size "in"': "1,5"})


def test_the_description_has_the_routes_that_answer_and_the_others_say_why(store, text, line):
    offered = [
        (store, {"/recommend", "/similar", "/predict"}, "of a table"),
        (text, {"/similar", "/embed", "/predict"}, "of text"),
        (line[0], {"/predict"}, "is a fit"),
    ]
    for client, paths, reason in offered:
        description = client.get("/openapi.json").json()
        assert set(description["paths"]) - {"/health"} == paths
        assert set(client.get("/health").json()["routes"]) == paths
        for path in paths:
            operation = description["paths"][path]["post"]
            example = operation["requestBody"]["content"]["application/json"]["example"]
            reference = operation["responses"]["200"]["content"]["application/json"]["schema"]
            schema = description["components"]["schemas"][reference["$ref"].rpartition("/")[2]]
            assert set(ask(client, path[1:], **example)) == set(schema["properties"])
        for path in {"/recommend", "/similar", "/embed"} - paths:
            assert reason in refused(client, path[1:], 400)
        assert client.get("/docs").status_code == 404
    assert '"required": ["size \\"in\\"", "shop", "day"]' in json.dumps(description)


def test_a_mistake_is_never_ignored(store):
    assert "Did you mean 'basket'" in refused(store, "recommend", baskt=["p8"])
    assert "tags" in refused(store, "recommend", where={"tagz": "garden"})
    assert "1000" in refused(store, "recommend", top=1001)
    assert "1000" in refused(store, "recommend", basket=["p8"] * 1001)
    assert store.post("/recommend?top=3", json={}).status_code == 422
    for body in (b"", b"[]", b'{"top": NaN}', b'{"row": "\\ud800"}', b'{"row": "\xff"}'):
        assert store.post("/recommend", content=body).status_code == 422
    assert store.post("/recommend", json={}, headers={"Host": "other.test"}).status_code == 400
    assert len(store.post("/recommend", content=b'{"top": 2}').json()["results"]) == 2


@pytest.mark.parametrize(
    "start",
    [b"Content-Length: 9999999999\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\nfffffff\r\n"],
)
def test_a_long_body_is_refused_before_it_has_ended(text, start):
    with socket.create_connection(("127.0.0.1", text.base_url.port), timeout=60) as connection:
        connection.sendall(b"POST /embed HTTP/1.1\r\nHost: localhost\r\n" + start)
        connection.sendall(b" " * (2**20 + 1) if b"chunked" in start else b"")
        assert connection.recv(12) == b"HTTP/1.1 413"


ODD = [None, True, 0, -1, 3, 10**30, 0.5, 1e308, 1e-320, "", "\0", "p8", "c3", "king", "tags=", "B"]
VALUES = st.recursive(
    st.sampled_from(ODD),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["p8", "tags", "", "shop", 'size "in"']), inner)
    ),
    max_leaves=3,
)


def refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.data(), VALUES)
def test_any_value_gets_an_answer_or_a_refusal(store, text, line, data, value):
    pair = {"rows": "c3", "columns": "p8"}
    cases = [
        (store, "/recommend", {}, "row basket top next where diversity allow exclude repeats"),
        (store, "/similar", {"words": "p8"}, "words minus top side min_support"),
        (store, "/predict", pair, "rows columns values level if_nonzero"),
        (text, "/similar", {"words": "king", "guess": True}, "words minus side period"),
        (text, "/embed", {}, "texts"),
        (
            line[0],
            "/predict",
            {"x": {'size "in"': 1, "shop": "B", "day": None}},
            "x quantiles level",
        ),
    ]
    client, path, question, fields = data.draw(st.sampled_from(cases))
    field = data.draw(st.sampled_from(fields.split()))
    response = client.post(path, json=question | {field: value})
    assert response.status_code in (200, 422)
    json.loads(response.text, parse_constant=refuse_constant)
