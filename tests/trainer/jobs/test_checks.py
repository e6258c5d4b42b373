import pytest

import trainer
from tests.trainer import samples
from trainer.counting import sources


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Gets as far as the counting, and no further."""

    def count(*_):
        raise InterruptedError

    def run(name, options):
        (tmp_path / name).touch()
        trainer.train(tmp_path / name, tmp_path / "model", **options)

    monkeypatch.setattr(sources, "obtain_counts", count)
    return run


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.txt", {"x_max": 5}, "--x-max does not apply to --model lmf"),
        ("a.txt", {"max_skewness": 0.5}, "--max-skewness does not apply"),
        ("a.csv", {"scale_floor": 0.5}, "--scale-floor does not apply"),
        ("a.txt", {"model": "svd", "prior": 1}, "--prior does not apply to --model svd"),
        ("a.txt", {"model": "svd", "strategy": "mirrored"}, "--strategy does not apply"),
        ("a.txt", {"model": "svd", "shift": 0, "smoothing": 1}, "--smoothing does not apply"),
        ("a.txt", {"model": "sgns", "shift": 0}, "for --model svd only"),
        ("a.txt", {"literal": True}, "--weighting flat"),
        ("a.txt", {"posterior": True, "prior": 0}, "proper prior"),
        ("a.txt", {"tune": "ranking"}, "tables of counts only"),
        ("a.csv", {"model": "real", "tune": "ranking"}, "tables of counts only"),
        ("a.csv", {"model": "real", "mode": "dense"}, "--mode does not apply"),
        ("a.csv", {"spelling": 0}, "--spelling applies to text only"),
        ("a.txt", {"input": "pairs", "vectors": "sum"}, "--vectors applies to text only"),
        ("a.txt", {"seed": 1.5}, "--seed must be a whole number"),
    ],
)
def test_an_option_that_does_not_apply_is_refused_before_counting(train, name, options, message):
    with pytest.raises(trainer.InputError, match=message):
        train(name, options)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.txt", {"literal": True, "weighting": "flat", "spelling": 0, "seed": 1.0}),
        ("a.txt", {"model": "svd", "shift": 0, "resume": True, "prior": None}),
        ("a.csv", {"max_skewness": 0.5, "tune": "ranking", "mode": "dense"}),
    ],
)
def test_options_that_apply_reach_the_counting(train, name, options):
    with pytest.raises(InterruptedError):
        train(name, options)


def test_a_warm_start_of_another_size_is_refused_before_counting(train):
    with pytest.raises(trainer.InputError, match=f"has --dim {samples.DIM}, not 100"):
        train("a.txt", {"warm_start": samples.text_model()})
