"""The JSON behind the page."""

import dataclasses
import socket
import sys

import numpy as np
import pytest
from scipy import spatial, stats

import trainer
from tests.trainer import samples
from tests.trainer.command import refusal
from tests.trainer.explorer.client import client_of
from trainer import load

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module")
def text():
    return client_of(load(samples.text_model()))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    names = tmp_path_factory.mktemp("names") / "names.csv"
    lines = ["year;name;id", "1;The Björks;item1", "2;Björk;item2", "3;item4;item3", "4;No;gone"]
    names.write_bytes("\r\n".join(lines).encode("cp1252"))
    options = {"names": str(names), "name_columns": "id,name", "encoding": "cp1252"}
    return client_of(load(samples.table_model()), **options)


def ask(client, route, **query):
    return client.get(f"/api/{route}", params=query).raise_for_status().json()


def ranking(answer):
    return [(result["key"], result["score"]) for result in answer["results"]]


def test_neighbours_and_analogies_are_gensims(text):
    gensim = samples.keyed_vectors(samples.WORDS, samples.text_factors().rows.vectors)
    answer = ask(text, "neighbours", key="King", top=7)
    samples.assert_same_ranking(ranking(answer), gensim.most_similar("king", topn=7))
    assert [point["key"] for point in answer["map"]["points"]] == ["king", *dict(ranking(answer))]
    answer = ask(text, "analogy", a="man", b="king", c="woman", method="3cosmul")
    expected = gensim.most_similar_cosmul(["king", "woman"], ["man"])
    samples.assert_same_ranking(ranking(answer), expected)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("KING", ["king", "kingdom"]),
        ("man", ["man", "woman"]),
        ("cafe", ["café"]),
        ("", ["the", "man", "woman"]),
        ("d188", ["word188"]),
        ("word1", ["word1", "word10", "word11"]),
        ("\0.*", []),
    ],
)
def test_completion_puts_the_closest_match_first(text, typed, offered):
    assert [
        entry["key"] for entry in ask(text, "complete", text=typed, top=3)["matches"]
    ] == offered


def test_display_names_are_searched_and_shown(table):
    matches = ask(table, "complete", text="bjork", side="column")["matches"]
    assert matches == [{"key": "item2", "name": "Björk"}, {"key": "item1", "name": "The Björks"}]
    for typed, key in [("björk", "item2"), ("item2", "item2"), ("item4", "item4")]:
        assert ask(table, "neighbours", key=typed, side="column")["asked"]["key"]["key"] == key


@pytest.mark.parametrize("row", range(len(samples.USERS)))
def test_every_row_gets_the_best_columns_that_it_lacks(table, row):
    given = samples.table_factors()
    starts, seen = given.seen
    had = seen[starts[row] : starts[row + 1]]
    order = np.argsort(-given.columns.factors @ given.rows.factors[row] - given.columns.biases)
    answer = ask(table, "recommend", row=samples.USERS[row], top=200)
    assert list(dict(ranking(answer))) == [samples.ITEMS[j] for j in order if j not in had]
    assert [item["key"] for item in answer["seen"]] == [samples.ITEMS[j] for j in order if j in had]


def with_first_vectors(side, vectors):
    """The other words never occur, and so are nobody's neighbours."""
    replaced = np.concatenate([vectors, side.vectors[len(vectors) :]])
    frequencies = np.where(np.arange(len(side)) < len(vectors), side.frequencies, 0)
    return dataclasses.replace(side, vectors=replaced, frequencies=frequencies, stored_norms=None)


def test_the_map_keeps_the_distances_of_vectors_in_a_plane():
    random = np.random.default_rng(0)
    angles, basis = random.uniform(0, 6, 9), np.linalg.qr(random.normal(size=(samples.DIM, 2)))[0]
    units = np.c_[np.cos(angles), np.sin(angles)] @ basis.T
    vectors = (units * random.uniform(1, 5, (9, 1))).astype(np.float32)
    model = load(samples.text_model())
    model = dataclasses.replace(model, rows=with_first_vectors(model.rows, vectors))
    picture = ask(client_of(model), "neighbours", key=samples.WORDS[0], top=8)["map"]
    places = {point["key"]: (point["x"], point["y"]) for point in picture["points"]}
    distances = spatial.distance.pdist([places[word] for word in samples.WORDS[:9]])
    np.testing.assert_allclose(distances, spatial.distance.pdist(units), atol=1e-6)
    assert picture["kept"] == pytest.approx(1)


def test_the_map_of_a_key_without_neighbours_is_one_point():
    model = load(samples.text_model())
    rows = with_first_vectors(model.rows, model.rows.vectors[:1])
    answer = ask(client_of(dataclasses.replace(model, rows=rows)), "neighbours", key="the")
    assert answer["map"] == {"points": [{"key": "the", "name": "the", "x": 0, "y": 0}], "kept": 1}


def bins_of(answer):
    return np.array([[bin["lower"], bin["upper"], bin["probability"]] for bin in answer["bins"]]).T


@pytest.mark.parametrize("shift", [-8, 0, 9])
def test_a_whole_count_is_drawn_given_that_it_is_not_zero(shift):
    model = load(samples.table_model())
    rows = dataclasses.replace(model.rows, biases=model.rows.biases + shift)
    model = dataclasses.replace(model, rows=rows)
    answer = ask(client_of(model), "pair", row="7", column="item0")
    poisson = stats.poisson(np.exp(answer["score"]))
    lower, upper, shares = bins_of(answer)
    expected = (poisson.cdf(upper) - poisson.cdf(lower - 1)) / poisson.sf(0)
    np.testing.assert_allclose(shares, expected, atol=1e-5)
    assert lower[0] >= 1
    assert shares.sum() > 0.989
    assert answer["nonzero"] == pytest.approx(poisson.sf(0), rel=1e-5)
    assert [answer["lower"], answer["upper"]] == poisson.ppf([0.05, 0.95]).tolist()


def test_a_real_value_is_drawn_in_its_own_units():
    answer = ask(client_of(load(samples.real_model())), "pair", row="7", column="item0")
    normal, (lower, upper, shares) = stats.norm(answer["score"], 10.01), bins_of(answer)
    np.testing.assert_allclose(shares, normal.cdf(upper) - normal.cdf(lower), atol=1e-5)
    assert answer["upper"] == pytest.approx(normal.ppf(0.95))


def test_a_weighted_count_is_drawn_as_samples_fall(text):
    lower, upper, shares = bins_of(ask(text, "pair", row="king", column="man"))
    draws = load(samples.text_model()).distribution("king", "man").sample(100_000, seed=0).numpy()
    counted, _ = np.histogram(draws, np.r_[lower, upper[-1]])
    np.testing.assert_allclose(shares, counted / (draws > 0).sum(), atol=0.01)


def test_a_model_without_probabilities_or_with_a_nan_metric_is_still_shown():
    model = load(samples.text_model())
    model = samples.respecified(model, model="svd", history={"loss": [1.0, float("nan")]})
    client = client_of(model)
    assert "no probabilities" in ask(client, "pair", row="king", column="man")["note"]
    assert ask(client, "model")["history"] == {"loss": [1.0, None]}


def test_bad_requests_are_refused(text):
    unknown = text.get("/api/neighbours?key=kign")
    assert (unknown.status_code, unknown.json()["suggestions"][0]["key"]) == (404, "king")
    assert text.get("/api/neighbours?key=king&top=999999").status_code == 422
    assert "3cosadd" in text.get("/api/analogy?a=man&b=king&c=the&method=x").json()["error"]
    assert text.get("/api/model", headers={"Host": "other.test"}).status_code == 400
    assert "default-src 'self'" in text.get("/").headers["Content-Security-Policy"]


def test_mistakes_at_the_start_give_one_line(tmp_path, monkeypatch):
    def error_of(*words):
        return refusal("explore", *words)

    names, text, table = tmp_path / "names.csv", samples.text_model(), samples.table_model()
    names.write_text("id,name\nother,Other\n")
    assert "names no column of the model" in error_of(table, "--names", names)
    assert "does not exist" in error_of(table, "--row-names", tmp_path / "missing.csv")
    assert "apply to tables" in error_of(text, "--names", names)
    assert "needs ID,NAME" in error_of(table, "--names", names, "--name-columns", "id")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port 0" in error_of(text, "--port", taken.getsockname()[1])
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert "[explore]" in error_of(text)


def test_a_malformed_request_gets_a_message(text):
    assert "“top” cannot be used" in text.get("/api/neighbours?key=king&top=x").json()["error"]


@pytest.fixture(scope="module")
def artists(tmp_path_factory):
    path = tmp_path_factory.mktemp("artists") / "names.csv"
    names = ["Lulú", "Lulu", "Metallica", "AC/DC", "item0", "River Phoenix"]
    path.write_text(
        "id,name\n" + "".join(f"item{at},{x}\n" for at, x in enumerate(names, 1)), "utf-8"
    )
    return client_of(load(samples.table_model()), names=str(path))


@pytest.mark.parametrize(
    ("typed", "name"), [("Lulu", "Lulu"), ("Lulú", "Lulú"), ("acdc", "AC/DC"), ("item0", "item0")]
)
def test_the_exact_name_goes_first(artists, typed, name):
    match = ask(artists, "find", text=typed, side="column")["match"]
    assert match["name"] == name != match["key"]
    assert ask(artists, "complete", text=typed, side="column")["matches"][0] == match


def test_suggestions_know_names_beginnings_and_accents(artists, text):
    def suggested(client, **query):
        return client.get("/api/neighbours", params=query).json()["suggestions"][0]["name"]

    assert suggested(artists, key="Metalica", side="column") == "Metallica"
    assert suggested(artists, key="riv", side="column") == "River Phoenix"
    assert suggested(text, key="kingd") == "kingdom"
    assert suggested(text, key="cafe") == "café"


def test_well_supported_neighbours_keep_their_order(table):
    everything = ask(table, "neighbours", key="item0", side="column", top=200)["results"]
    answer = ask(table, "neighbours", key="item0", side="column", top=12, supported=True)
    assert answer["results"] == [result for result in everything if result["support"] >= 5][:12]
    assert answer["results"] != everything[:12]


def test_a_text_keeps_its_strongest_counts(text_counts, monkeypatch):
    monkeypatch.setattr("trainer.fit.assembly._STRONGEST", 500)
    client = client_of(trainer.MatrixFactorization(text_counts, 2).factorization())
    counts, words = text_counts.to_scipy().toarray(), text_counts.rows.keys
    floors = set()
    for i, j in np.random.default_rng(0).integers(40, size=(60, 2)):
        observed = ask(client, "pair", row=words[i], column=words[j])["observed"]
        if "below" in observed:
            floors.add(observed["below"])
            assert counts[i, j] <= observed["below"]
        else:
            assert observed == {"values": [counts[i, j]]}
    (floor,) = floors
    assert np.count_nonzero(np.tril(counts) > floor) == pytest.approx(500, rel=0.1)
