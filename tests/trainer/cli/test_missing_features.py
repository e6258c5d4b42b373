"""The command in a copy of the package from which `usage` and `recommend` have been deleted."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import trainer
from tests.trainer import samples
from tests.trainer.command import lambert

DELETED = ("usage", "recommend")

RUN_ALL = """
import json, sys
# An editable installation would supply the deleted packages from the checkout.
sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in str(finder)]
from tests.trainer.command import run
from tests.trainer.explorer.client import client_of
model, commands = json.loads(sys.argv[1])
results = {name: vars(run(*words)) for name, words in commands.items()}
client = client_of(model)
routes = ["model", "quality", "neighbours?key=king", "pair?row=king&column=man",
          "texts?one=king&other=man", "basket"]
results["page"] = [client.get(f"/api/{route}").status_code for route in routes]
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("inputs"), samples.text_model()
    texts, pairs = folder / "texts.txt", folder / "pairs.txt"
    texts.write_text("the king\nthe woman\n")
    pairs.write_text("king queen 9\nman woman 8\nthe king 1\n")
    export = ["export", model, "--format", "glove", "--out", folder / "vectors.txt"]
    return {
        "help": ["--help"],
        "completion": ["completion", "bash"],
        "info": ["info", model],
        "similar": ["similar", model, "king"],
        "analogy": ["analogy", model, "man", "king", "woman"],
        "embed": ["embed", model, texts, "--out", folder / "vectors.npy"],
        "search": ["search", model, texts, "king"],
        "export": [*export, "--fold-biases"],
        "evaluate": ["evaluate", model, pairs],
        "period": ["similar", model, "king", "--period", "1900"],
        "senses": [*export, "--senses"],
        "fold-in": ["predict", model, pairs, "--fold-in", pairs],
    }


@pytest.fixture(scope="module")
def results(commands, tmp_path_factory):
    package = Path(trainer.__file__).parent
    folder = tmp_path_factory.mktemp("copy")
    shutil.copytree(package, folder / "trainer")
    registry = folder / "trainer" / "features.py"
    for feature in DELETED:
        shutil.rmtree(folder / "trainer" / feature)
        registry.write_text(re.sub(rf".*\b{feature}\b.*\n", "", registry.read_text()))
    (folder / "trainer" / "usage" / "__pycache__").mkdir(parents=True)  # as `git rm` leaves it

    request = json.dumps([samples.text_model(), commands], default=str)
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    printed = subprocess.check_output(
        [sys.executable, "-c", RUN_ALL, request], cwd=folder, env=environment, text=True
    )
    return json.loads(printed.splitlines()[-1])


@pytest.mark.parametrize("name", ["similar", "analogy", "embed", "search", "export", "evaluate"])
def test_a_model_of_text_answers_as_before(results, commands, name):
    assert results[name] == vars(lambert(*commands[name]))


def test_their_commands_and_flags_are_not_offered(results):
    listed = set(re.findall(r"^    (\w+)", results["help"]["out"], re.MULTILINE))
    assert {"train", "similar", "predict"} <= listed
    assert not {"change", "senses", "recommend"} & listed
    assert "--dim" in results["completion"]["out"]
    assert "--half-life" not in results["completion"]["out"]
    assert "200 x 200" in results["info"]["out"]


@pytest.mark.parametrize(
    ("name", "feature"), [("period", "usage"), ("senses", "usage"), ("fold-in", "recommend")]
)
def test_a_flag_that_needs_one_says_so(results, name, feature):
    assert results[name]["status"] == 1
    assert results[name]["err"].startswith(f"error: --{name} needs trainer.{feature}")


def test_the_page_has_the_other_routes(results):
    assert results["page"] == [200, 200, 200, 200, 200, 404]
