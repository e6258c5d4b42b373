"""Runs the manual's commands and snippets as they are written, page after page in one folder.

Those in `pycon` blocks are doctests: see `tests/tfp_lambert/test_examples.py`.
"""

import contextlib
import importlib.util
import re
import shlex
from pathlib import Path
from unittest import mock

import pytest
from fastapi.testclient import TestClient

from tests.docs import stand_ins
from tests.trainer.command import main
from trainer.cli.commands import command_parser

ROOT = Path(__file__).parents[2]
# Later pages ask the models that earlier ones train.
FIRST = ["README.md", *(f"docs/{name}.md" for name in ("text", "models", "tables", "logs"))]
PAGES = list(dict.fromkeys([*FIRST, *(f"docs/{x.name}" for x in sorted(ROOT.glob("docs/*.md")))]))
# These install, set up a shell, or need a server. `send_requests` asks the one that is ours.
NOT_RUN = {"python3", "pip", "make", "export", "eval", "curl", "tensorflow_model_server"}
# These need other machines. Their flags are checked here, and other tests run them on loopback.
ONLY_PARSED = {"--strategy", "--scheduler"}
OUR_SERVER = "http://127.0.0.1:8000/"


def blocks(page):
    return re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", (ROOT / page).read_text("utf-8"))


def commands(block):
    """A line break inside quotes or after a backslash does not end a command."""
    pending = ""
    for line in block.replace("\\\n", " ").splitlines():
        pending += line
        with contextlib.suppress(ValueError):
            words, pending = shlex.split(pending, comments=True), ""
            yield from [words] if words else []


def run(words, page):
    if words[:2] == ["python", "-m"]:  # each has a smoke run in `tests/benchmarks`
        assert importlib.util.find_spec(words[2])
    elif words[0] != "lambert":
        assert words[0] in NOT_RUN
    elif ONLY_PARSED & set(words) or page == "docs/benchmarks.md":
        command_parser(words[1]).parse(words[2:])
    else:
        with (
            mock.patch("trainer.web.listening.run", lambda app, _: send_requests(app, page)),
            mock.patch("trainer.web.listening.listen"),
        ):
            assert main(words[1:]) == 0, shlex.join(words)


def send_requests(app, page):
    """Stands in for a server's run: its application gets the page's `curl` commands."""
    shell = (block for language, block in blocks(page) if language == "sh")
    for program, *words in (words for block in shell for words in commands(block)):
        if program == "curl" and words[0].startswith(OUR_SERVER):
            url, *data = words
            client = TestClient(app)
            response = client.post(url, content=data[1]) if data else client.get(url)
            assert response.status_code == 200, response.text


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("manual")):
        yield stand_ins.write_all()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_a_page(page, variables):
    if page in ("docs/evaluation.md", "docs/exports.md", "docs/models.md", "docs/text.md"):
        pytest.importorskip("gensim", reason="The page uses gensim, which lacks this Python")
    names = dict(variables.get(Path(page).name, {}))
    for language, block in blocks(page):
        if language == "python":
            exec(compile(block, page, "exec"), names)
        else:
            for words in commands(block):
                run(words, page)


@pytest.mark.quick
@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    text = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", (ROOT / page).read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = (ROOT / page).parent / (name or Path(page).name)
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            slugs = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            assert anchor in slugs, f"{name}#{anchor}"
