"""What the command says of a table that it has read."""

import pytest

from tests.trainer.counting.logs import count, export, random_log

pytestmark = pytest.mark.quick


@pytest.fixture
def said(caplog):
    caplog.set_level("INFO", "trainer")
    return caplog


def test_it_gives_the_span_and_the_range(tmp_path, said):
    count(export(tmp_path / "log.csv", "ann,tea,1200,2024-03-01 10:30", "bo,tea,0.5,2024-02-20"))
    span = "The log runs from 2024-02-20 to 2024-03-01 10:30:00."
    assert f"{span} The values run from 0.5 to 1,200." in said.messages


def test_it_names_a_key_with_an_outsized_share(said):
    log = random_log(600)
    count(log.query("user != '0'"))
    assert "alone has" not in said.text
    count(log)
    assert f"The row '0' alone has {(log['user'] == '0').mean():.0%} of the lines." in said.text
