"""What a model was trained on lies beside it, and is not shipped with it."""

import json
import os
import shutil
import stat

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import trainer
from tests.trainer import shop
from tests.trainer.command import lambert, refusal
from tests.trainer.released.test_version_2 import ARCHIVE, extracted
from tests.trainer.tables import described, train

DAY = 86400


def stored_arrays(folder):
    """All that NumPy and TensorFlow's checkpoint reader find in a folder."""
    assets = folder / "assets.extra"
    layout = json.loads((assets / "manifest.json").read_text())["layout"]
    files = {name: file for name, file in layout.items() if not file.endswith(".json")}
    arrays = {name: np.load(assets / file) for name, file in files.items()}
    variables = tf.train.load_checkpoint(str(folder / "variables/variables"))
    tensors = {name: variables.get_tensor(name) for name in variables.get_variable_to_shape_map()}
    return arrays | {name: tensor for name, tensor in tensors.items() if np.ndim(tensor)}


def times_in(folder, times):
    """Those of some times that stand in any file as float64 or int64 seconds, at any offset."""
    content = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    spellings = {time: (np.float64(time).tobytes(), np.int64(time).tobytes()) for time in times}
    return [time for time in spellings if any(each in content for each in spellings[time])]


def seconds(frame):
    return frame["when"].map(pd.Timestamp.timestamp)


@pytest.fixture(scope="module")
def model():
    return shop.run().model


@pytest.fixture
def shipped(model, tmp_path):
    return shutil.copytree(model.path, tmp_path / "shipped")


@pytest.fixture(scope="module")
def version_2(tmp_path_factory):
    return extracted(ARCHIVE, tmp_path_factory.mktemp("version-2"))


class TestALog:
    def test_no_file_of_the_model_holds_an_events_time(self, model):
        some = seconds(shop.log())[::40]
        assert times_in(model.path, some) == []
        assert len(times_in(model.path.with_suffix(".data"), some)) == len(set(some))

    def test_a_faded_weight_does_not_give_the_time_away(self, model):
        """For a pair with one event, `lately` is a known function of its age."""
        blend, arrays = described(model)["blend"], stored_arrays(model.path)
        once = shop.before().drop_duplicates(["customer", "product"], keep=False)
        rows = np.repeat(model.rows.keys, np.diff(arrays["seen.starts"]))
        columns = np.array(model.columns.keys)[arrays["seen.columns"]]
        ages = -blend["half_life"] * np.log2(np.expm1(arrays["past.lately"].astype(float)))
        guesses = pd.Series(blend["now"] - ages * DAY, pd.MultiIndex.from_arrays([rows, columns]))
        guesses = guesses[list(zip(once["customer"], once["product"], strict=True))].to_numpy()
        errors = abs(guesses - seconds(once).to_numpy())
        assert np.corrcoef(guesses, seconds(once))[0, 1] > 0.9  # the formula is the right one
        assert np.median(errors) > 2 * DAY
        for name in ("past.lately", "past.just"):
            is_single = np.isclose(arrays["past.times"], np.log(2))
            assert len(np.unique(arrays[name][is_single])) < 15 < once["when"].nunique() / 50

    def test_saving_says_what_stays_and_only_the_owner_can_read_the_rest(self, model):
        (line,) = [line for line in shop.run().log if "do not ship" in line]
        assert "which columns each row has had" in line
        assert stat.S_IMODE(os.stat(f"{model.path}.data").st_mode) == 0o700

    def test_a_shipped_model_serves_alike(self, model, shipped):
        alone = trainer.load(shipped)
        question = {"row": "c3", "repeats": True, "explain": True}
        assert alone.recommend(**question) == model.recommend(**question)
        assert alone.recommend(basket=["p8"]) == model.recommend(basket=["p8"])
        assert alone.predict("c3", "p7")["median"] == model.predict("c3", "p7")["median"]
        folded = [each.fold_in(shop.after()[:1]) for each in (alone, model)]
        assert folded[0].recommend(folded[0].rows.keys[0]) == folded[1].recommend(
            folded[1].rows.keys[0]
        )
        assert described(alone) == described(model)

    def test_a_command_that_needs_the_data_says_so(self, shipped, tmp_path):
        update = "update", shipped, shop.files() / "log.csv", "--out", tmp_path / "new"
        for words in (update, ("evaluate", shipped, "--baselines")):
            assert "shipped.data" in refusal(*words)

    def test_data_that_is_damaged_stops_no_query(self, model, shipped):
        shutil.copytree(f"{model.path}.data", data := shipped.with_suffix(".data"))
        next(data.rglob("record.events.npy")).write_bytes(b"")
        assert trainer.load(shipped).recommend("c3") == model.recommend("c3")
        assert "is cut off" in refusal("evaluate", shipped, "--baselines")

    def test_an_update_learns_from_the_tested_weeks(self, model, tmp_path):
        late = shop.log()[-1:].assign(customer="late", when=shop.log()["when"].max())
        updated = trainer.update(model, late, tmp_path / "model")
        total = updated.filled_cells()["value"].sum()
        assert total == shop.log()["quantity"].sum() + late["quantity"].sum()
        assert set(updated.record.events["time"]) == set(seconds(shop.log()))


class TestOlderModels:
    def test_an_update_moves_the_data_out(self, version_2, tmp_path):
        model = shutil.copytree(first := version_2 / "shop", tmp_path / "shop")
        old = trainer.load(model).record
        some = old.events["time"][::40].copy()
        assert times_in(model, some)
        (tmp_path / "quiet.csv").touch()
        lambert("update", model, tmp_path / "quiet.csv", "--out", model)

        assert times_in(model, some) == []
        updated = trainer.load(model)
        assert described(updated)["version"] == 3
        known = old.test[old.test["column"] < len(updated.columns)]
        assert updated.record.values.sum() == old.values.sum() + known["value"].sum()
        horizons = [described(each)["blend"]["horizon"] for each in (updated, trainer.load(first))]
        assert horizons[0] == pytest.approx(horizons[1], rel=0.4)

        # The tested events themselves then take the place of their sums.
        was = trainer.load(first)
        lines = {
            "customer": np.array(was.rows.keys)[known["row"]],
            "product": np.array(was.columns.keys)[known["column"]],
            "quantity": known["value"],
            "when": pd.to_datetime(old.events["time"].max() + 3 * DAY, unit="s"),
        }
        (tmp_path / "names.csv").write_text("id,name\np8,Kite\n")
        again = trainer.update(model, pd.DataFrame(lines), model, names=tmp_path / "names.csv")
        assert again.record.values.sum() == updated.record.values.sum()
        assert again.columns.names_of(["p8"])["name"] == ["Kite"]


def test_a_model_of_periods_holds_no_running_text(version_2, tmp_path):
    model = train(version_2 / "speech-counts", "--dim", 2, "--epochs", 1, "--period-prior", 9)
    path = model.model.path
    tokens = np.load(version_2 / "speech-counts/tokens.npy")
    for name, array in stored_arrays(path).items():
        assert array.dtype.kind not in "iu" or array.size < len(tokens) / 10, name
    assert model.model.change(top=1)

    shipped = shutil.copytree(path, tmp_path / "shipped")
    alone = trainer.load(shipped)
    assert alone.in_period(alone.periods[0]).similar("mouse")
    assert alone.change(all=True) == model.model.change(all=True)


class TestTheFolder:
    @pytest.fixture
    def retrain(self, tmp_path):
        values = np.random.default_rng(0).poisson(20, (12, 9)) * np.tri(12, 9)
        return lambda: trainer.train(values, tmp_path / "model", model="svd", dim=2)

    def test_new_data_is_as_private_as_the_files_that_it_replaces(self, retrain, tmp_path):
        retrain()
        for file in tmp_path.glob("model.data/*/*"):
            file.chmod(0o600)
        retrain()
        modes = {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.glob("model.data/*/*")}
        assert modes == {0o600}

    def test_it_keeps_the_data_of_a_model_that_was_moved_aside(self, retrain, tmp_path):
        first = retrain()
        retrain()
        assert len(os.listdir(tmp_path / "model.data")) == 1
        assert first.record.values.sum() > 0  # a loaded model stays whole

        (tmp_path / "model").rename(tmp_path / "backup")
        (tmp_path / "model.data/notes.txt").write_text("mine")
        retrain()
        shutil.rmtree(tmp_path / "model")
        (tmp_path / "backup").rename(tmp_path / "model")
        assert trainer.load(tmp_path / "model").record.values.sum() > 0
        assert (tmp_path / "model.data/notes.txt").exists()

    def test_a_users_file_of_that_name_is_safe(self, retrain, tmp_path):
        (tmp_path / "model.data").write_text("mine")
        with pytest.raises(trainer.InputError, match=r"model\.data is a file"):
            retrain()
        assert os.listdir(tmp_path) == ["model.data"]
