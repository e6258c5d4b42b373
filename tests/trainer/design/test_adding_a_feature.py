"""A toy component gets a flag, a keyword, stored arrays, a signature and an update."""

import dataclasses
import subprocess
import sys
import types
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest
import tensorflow as tf

import trainer
from tests.trainer.command import lambert
from trainer import features
from trainer.component import Component
from trainer.config.options import Help, Options
from trainer.fit.step.weights import Weights
from trainer.model.parts import Part
from trainer.model.serving.lookup import signature, strings

PLAYS = {"ann": ["abba", "blur"], "bo": ["blur", "cure"], "cy": ["abba", "cure", "doors"]}
SMALL = {"dim": 2, "epochs": 1, "input": "lists"}


class SeniorityOptions(Options, frozen=True):
    title = "seniority"

    seniority_step: Annotated[
        float, Help("what a row's seniority gains in an update", minimum=0, in_update=True)
    ] = 1.0


@dataclasses.dataclass(frozen=True)
class Seniorities(Part):
    prefix = "seniorities"

    rows: np.ndarray


class Seniority(Component):
    """A row's seniority is one step when it is first trained, and grows in each update."""

    training_options = (SeniorityOptions,)
    parts = (Seniorities,)

    def finish(self, model, job):
        rows = np.full(len(model.rows), job.config[SeniorityOptions].seniority_step, np.float32)
        if job.updated:
            rows[model.rows.find(job.updated.rows.keys)] += job.updated.part(Seniorities).rows
        return model.with_parts(Seniorities(rows))

    def signatures(self, model, lookup):
        lookup.add_stored("seniorities.")

        def seniority(keys):
            return {"seniority": lookup.take_or("seniorities.rows", lookup.find("rows", keys), 0)}

        return {"seniority": signature(seniority, strings("keys"))}


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setattr(features, "COMPONENTS", [*features.COMPONENTS, Seniority()])


@pytest.fixture
def plays(tmp_path):
    path = tmp_path / "plays.txt"
    path.write_text("".join(f"{row} {' '.join(items)}\n" for row, items in PLAYS.items()))
    return path


def served(path, *keys):
    function = tf.saved_model.load(str(path)).signatures["seniority"]
    return function(keys=tf.constant(keys))["seniority"].numpy().tolist()


def test_it_has_a_flag_stored_arrays_a_signature_and_an_update(plays, tmp_path):
    model, new = tmp_path / "model", tmp_path / "new.txt"
    flags = [f"--{name}={value}" for name, value in SMALL.items()]
    assert "what a row's seniority gains" in " ".join(lambert("train", "--help").out.split())
    lambert("train", plays, *flags, "--seniority-step", 2, "--out", model)
    assert lambert("info", model, "--json").json()["options"]["seniority_step"] == 2
    assert trainer.load(model).part(Seniorities).rows.tolist() == [2, 2, 2]
    assert served(model, "ann", "nobody") == [2, 0]

    new.write_text("dee abba doors\n")
    lambert("update", model, new, "--out", model)
    assert served(model, "ann", "dee") == [4, 2]
    new.write_text("eve blur\n")
    lambert("update", model, new, "--seniority-step", 0.5, "--out", model)
    assert served(model, "ann", "dee", "eve") == [4.5, 2.5, 0.5]


def test_it_has_a_keyword_on_both_routes(plays, tmp_path):
    trainer.train(plays, tmp_path / "trained", seniority_step=3, **SMALL)
    assert served(tmp_path / "trained", "bo") == [3]

    counts = trainer.count_table(plays, input="lists")
    model = trainer.MatrixFactorization(counts, dim=2, seniority_step=5)
    model.export(tmp_path / "exported")
    assert served(tmp_path / "exported", "bo") == [5]

    with pytest.raises(trainer.InputError, match="--seniority-step must be at least 0, not -1"):
        trainer.train(plays, tmp_path / "refused", seniority_step=-1, **SMALL)


def test_its_model_is_refused_where_it_is_missing(plays, tmp_path, monkeypatch):
    trainer.MatrixFactorization(trainer.count_table(plays, input="lists"), 2).export(tmp_path / "m")
    monkeypatch.undo()
    with pytest.raises(trainer.InputError, match="feature that this program lacks: seniorities"):
        trainer.load(tmp_path / "m")


def documented_example():
    page = (Path(__file__).parents[3] / "docs/architecture.md").read_text()
    return page.split("```py\n")[1].split("```")[0]


def test_the_documented_component_is_right_for_unknown_keys_and_new_rows(plays, tmp_path):
    example = types.SimpleNamespace(__name__=__name__)
    exec(documented_example(), vars(example))
    features.COMPONENTS.append(example.Weighting())
    model = trainer.train(plays, tmp_path / "model", weight_power=2, **SMALL)
    weights = tf.saved_model.load(str(model.path)).signatures["row_weights"]
    answer = weights(keys=tf.constant(["ann", "nobody", "cy"]))["weights"]
    np.testing.assert_array_equal(answer, [4, np.nan, 9])

    folded = model.fold_in({"dee": dict.fromkeys(["abba", "blur", "cure", "doors"], 1)})
    assert folded.part(example.RowWeights).values.tolist() == [16]
    assert model.part(Seniorities) is not None
    assert folded.part(Seniorities) is None


def test_the_documented_component_does_not_import_tensorflow():
    code = documented_example() + "import sys; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


class ClipOptions(Options, frozen=True):
    clip: Annotated[float, Help("the core has an option of this name")] = 7.0


@pytest.mark.parametrize(
    ("members", "clash"),
    [
        ({"training_options": (ClipOptions,)}, "ModelOptions and .*ClipOptions .* option clip"),
        ({"parts": (type("Twin", (Seniorities,), {}),)}, "prefix seniorities"),
        ({"parts": (type("Twin", (Part,), {"prefix": "seen"}),)}, "Factorization .* prefix seen"),
        ({"weights": lambda *_: Weights}, "First and .*Second .* weights"),
        ({"scorer": lambda _, model: model.specification.scorer}, "both .* scorer"),
        ({"signatures": lambda *_: {"score": None}}, "Lookup and .*First .* signature score"),
    ],
)
def test_components_that_collide_are_refused(plays, tmp_path, members, clash):
    counts = trainer.count_table(plays, input="lists")
    features.COMPONENTS += [type(name, (Component,), members)() for name in ("First", "Second")]
    with pytest.raises(ValueError, match=clash):
        trainer.MatrixFactorization(counts, 2).export(tmp_path / "model")
