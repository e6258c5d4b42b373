"""Gathers the manual's pages and their navigation in build/docs, for `make docs` to render.

The guides keep their places in the repository, so their links need no change. The pages of the
commands come from their help, and those of the Python reference from each package's `__all__`.
"""

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

import griffe

import trainer
from trainer.cli.commands import COMMANDS, command_parser
from trainer.model.factorization import Factorization

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build/docs"
PAGES = BUILD / "pages"

# Each entry is the path of a page, or a title with a path or with further entries.
Navigation = list[Any]


def main() -> None:
    """Writes all the pages afresh, and the configuration beside them."""
    shutil.rmtree(BUILD, ignore_errors=True)
    navigation = [
        {"Home": "README.md"},
        {"Guides": copy_guides()},
        {"Commands": write_commands()},
        {"tfp_lambert": write_package("tfp_lambert")},
        {"trainer": write_package("trainer")},
    ]
    configuration = Path(__file__).with_name("zensical.yml").read_text("utf-8")
    (BUILD / "zensical.yml").write_text(f"{configuration}nav: {json.dumps(navigation)}\n", "utf-8")


def copy_guides() -> Navigation:
    """Copies the written pages. They are listed in the order of the README's last links to them."""
    shutil.copytree(ROOT / "docs", PAGES / "docs", ignore=shutil.ignore_patterns("site"))
    guides = set()
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        text = page.read_text("utf-8")
        path = page.relative_to(ROOT).as_posix()
        _check_links_to_files(path, text)
        # In a table's code, GitHub needs a backslash before a bar, and Zensical would show it.
        text = re.sub(r"`[^`\n]+`", lambda code: code[0].replace(r"\|", "|"), text)
        guides.add(_write(path, text))
    guides.remove("README.md")
    readme = (ROOT / "README.md").read_text("utf-8")
    linked = [guide for guide in guides if f"({guide})" in readme]
    linked.sort(key=lambda guide: readme.rindex(f"({guide})"))
    return [*linked, *sorted(guides.difference(linked))]


def _check_links_to_files(path: str, text: str) -> None:
    """Exits at a link to a file that the site lacks. Zensical checks only pages and images."""
    prose = re.sub(r"(?s)```.*?```|`[^`]+`", "", text)
    for target in re.findall(r"\]\(([^):#]+)[)#]", prose):
        if not target.endswith(".md") and not (PAGES / path).parent.joinpath(target).is_file():
            raise SystemExit(f"{path} links to {target}, which is not part of the manual.")


def write_commands() -> Navigation:
    """Writes a page for each command, and a table of them all."""
    # Plain help, in which argparse wraps no line.
    os.environ.update(COLUMNS="10000", PYTHON_COLORS="0")
    overview = [
        "# Commands\n",
        "Each page is a command's `--help`, with the options that only `--help-all` shows. In "
        "Python, a flag such as `--min-count` is the keyword `min_count`.\n",
        "| Command | Purpose |\n|---|---|",
    ]
    navigation: Navigation = []
    for name, command in COMMANDS.items():
        overview.append(f"| [`{name}`]({name}.md) | {_as_markdown(command.summary)} |")
        page = _help_as_markdown(command_parser(name).format_full_help())
        navigation.append({name: _write(f"commands/{name}.md", f"# lambert {name}\n\n{page}")})
    return [_write("commands/index.md", "\n".join(overview)), *navigation]


def _help_as_markdown(help_text: str) -> str:
    """Gives each group of a command's help a heading, and makes its flags a definition list."""
    usage, *paragraphs = help_text.strip().split("\n\n")
    blocks = [f"```text\n{usage}\n```"]
    for paragraph in paragraphs:
        title, *entries = re.split(r"\n  (?=\S)", paragraph)
        if not entries:
            blocks.append(_as_markdown(paragraph))
            continue
        blocks.append(f"## {title[0].upper()}{title[1:].removesuffix(':')}")
        for entry in entries:
            flag, *meaning = re.split(r"\s{2,}", entry)
            blocks.append(f"`{flag}`\n:   {_as_markdown(' '.join(meaning))}")
    return "\n\n".join(blocks)


def _as_markdown(text: str) -> str:
    """Sets flags as code, and escapes what Markdown would take for markup."""
    pieces = re.split(r"(`[^`]+`|--[a-z][a-z-]*)", text)
    pieces[::2] = [re.sub(r"[\\*_\[|]", r"\\\g<0>", x).replace("<", "&lt;") for x in pieces[::2]]
    pieces[1::2] = [f"`{code.strip('`')}`" for code in pieces[1::2]]
    return "".join(pieces)


def write_package(package: str) -> Navigation:
    """Writes a page for each public name of a package, and one that lists them."""
    folder = package.replace(".", "/")
    source = ROOT / folder / "__init__.py"
    module = griffe.visit(package, source, source.read_text("utf-8"))
    overview = _front_matter(package) + _directive(package, members=False) + "## Contents\n\n"
    navigation: Navigation = []
    for name in sorted(map(str, module.exports), key=str.lower):
        if (ROOT / folder / name / "__init__.py").exists():
            navigation.append({name: write_package(f"{package}.{name}")})
            overview += f"- [`{name}`]({name}/index.md)\n"
        else:
            navigation.append({name: _write(f"{folder}/{name}.md", _page_of(package, name))})
            overview += f"- [`{name}`]({name}.md)\n"
    return [_write(f"{folder}/index.md", overview), *navigation]


def _model_members() -> list[str]:
    """The loaded model's own methods and its features', without those that build a model."""
    owners = [owner for owner in trainer.Model.__mro__ if owner not in Factorization.__mro__]
    names = [name for owner in owners for name in vars(owner) if not name.startswith("_")]
    return ["dim", "shape", *(name for name in names if name not in ("open", "guess_vectors"))]


# Users do not construct these classes, so their pages show no signature.
_RETURNED = {"Counts", "FitResult", "Model", "NetworkResult", "RegressionResult", "SavedFit"}
# Many members of these classes serve our own code. These are the ones for users.
_MEMBERS = {
    "Counts": ["shape", "options", "split", "dataset", "to_scipy", "save"],
    "MatrixFactorization": [
        *("compile", "fit", "evaluate", "export", "attach", "default_epochs"),
        *("call", "distribution", "filled_distribution"),
        *("forward", "compute_loss", "compute_metrics", "train_step", "test_step"),
    ],
    "Model": _model_members(),
}
# What the loaded model's methods return. These follow the methods on its page.
_MODEL_RESULTS = (
    "trainer.text.search.matches.Match",
    "trainer.usage.periods.change.Change",
    "trainer.usage.senses.queries.Sense",
)


def _page_of(package: str, name: str) -> str:
    """The page of a public class or function."""
    path = f"{package}.{name}"
    options: dict[str, Any] = {"merge_init_into_class": name not in _RETURNED}
    if name in _MEMBERS:
        options["members"] = _MEMBERS[name]
    page = _front_matter(path) + _directive(path, **options)
    if name == "Model":
        brief = {"members": False, "merge_init_into_class": False, "show_root_full_path": False}
        page += "".join(_directive(result, heading_level=2, **brief) for result in _MODEL_RESULTS)
    return page


def _front_matter(title: str) -> str:
    return f"---\ntitle: {title}\n---\n\n"


def _directive(path: str, **options: Any) -> str:
    """What mkdocstrings replaces with the docstrings of an object."""
    return f"::: {path}\n    options: {json.dumps(options)}\n\n"


def _write(path: str, text: str) -> str:
    (PAGES / path).parent.mkdir(parents=True, exist_ok=True)
    (PAGES / path).write_text(text + "\n", "utf-8")
    return path


if __name__ == "__main__":
    main()
