import lzma

import pytest

from tests.trainer import drift

PLANTED = "--dim", 8, "--uses", 300, 600


@pytest.fixture
def speeches(tmp_path):
    drift.speeches().to_csv(tmp_path / "speeches.csv", index=False)
    return tmp_path / "speeches.csv"


@pytest.fixture(autouse=True)
def _logging_stays_on(monkeypatch):
    monkeypatch.setattr("logging.disable", lambda level: None)


def test_false_alarms(smoke, speeches):
    options = "--deals", 2, "--sample", 110, "--dim", 8, "--preset", "fast"
    printed = smoke("uses.false_alarms", speeches, *options)
    tested, below_five_percent, *_ = printed.row("mean")
    assert tested > 80
    assert below_five_percent < 15


def test_periods(smoke, speeches):
    times, fits = smoke("uses.periods", speeches, "--cuts", "1900,2000", "--dim", 8).tables
    assert times.row("pooled")[1] == 1
    joint, _, apart = fits.row("default")
    assert apart < joint < 0


def test_change(smoke, corpus, tmp_path):
    pytest.importorskip("gensim")
    table, folder = drift.speeches(), tmp_path / "made"
    folder.mkdir()
    for name, rows in (("early", table["year"] < 1900), ("late", table["year"] >= 2000)):
        (folder / f"{name}.txt.xz").write_bytes(
            lzma.compress("\n".join(table["text"][rows]).encode())
        )
    (folder / "graded.txt").write_text("mouse\t1\nwolf\t0\niron\t0\nnile\t0\n")
    options = "--corpus", corpus, "--sets", tmp_path, "--words", 3, "--epochs", 1, *PLANTED
    power, rankings = smoke("uses.change", *options).tables
    assert power.row("50%")[1] > power.row("0%")[1]
    assert rankings.row("made, change")[0] > 0.7
    assert rankings.row("made, counts")[0] > 0.7


def sure_but_wrong(row):
    """As a percentage of all uses. Where none is sure, the row lacks the share that are right."""
    _, sure, *right_if_sure, _ = row
    return sure * (1 - right_if_sure[0] / 100) if sure else 0


def test_senses(smoke, corpus, tmp_path):
    rated = [("pear", 9), ("plum", 8), ("iron", 1), ("tin", 2)]
    (tmp_path / "scws.txt").write_text(
        "".join(f"1\tapple\tn\t{x}\tn\t<b> apple </b> w1\t<b> {x} </b> w1\t{y}\n" for x, y in rated)
    )
    merged, scores = smoke(
        "uses.senses", corpus, tmp_path / "scws.txt", "--pairs", 4, *PLANTED
    ).tables
    assert merged.row("8 words, senses")[0] > merged.row("8 words, the commonest sense")[0] + 10
    for length in ("whole lines", "8 words"):
        # These senses overlap, so the mixture alone is often sure and wrong.
        assert sure_but_wrong(merged.row(f"{length}, the mixture alone")) > 5
        assert sure_but_wrong(merged.row(f"{length}, senses")) < 1
    assert scores.row("sense_vectors")[1] > 0.5


def test_everyday(smoke, tmp_path):
    lines = ["report,bank,apple plum,pear bank melon", "report,bank,nile,volga bank seine"]
    (tmp_path / "a.csv").write_text("\n".join(["half,word,meaning,sentence", *lines]))
    printed = smoke("uses.everyday", drift.model().path, "--sentences", tmp_path / "a.csv")
    assert printed.row("both meanings found, the commonest sense")[1] == 50
    assert printed.row("both meanings found, senses")[1] == 100
