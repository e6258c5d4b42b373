"""`lambert evaluate`."""

import argparse
import dataclasses
import os
from collections.abc import Sequence

import fsspec

from trainer import storage
from trainer.cli import flags, output
from trainer.errors import InputError
from trainer.evaluation import EvaluationOptions, Report, Score, compare
from trainer.evaluation.vector_files import is_vector_file
from trainer.options import flag
from trainer.saved.model import Model, load


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL|VECTORS", help="a model's folder, or a word2vec or GloVe file"
    )
    parser.add_argument(
        "others",
        metavar="BENCHMARK",
        nargs="*",
        help="files or folders of word pairs and analogies (default: those in gensim's wheel); "
        "further models and vector files are scored side by side",
    )
    parser.add_argument("--sections", action="store_true", help="list analogies by section")
    output.add_json_flag(parser)
    flags.add_options(parser, EvaluationOptions, "benchmarks")


def run(arguments: argparse.Namespace) -> None:
    paths = list(dict.fromkeys([arguments.model, *arguments.others]))
    models = {path: load(path) for path in paths if _is_model(path)}
    others = [path for path in paths[1:] if path not in models]
    if arguments.model in models and not models[arguments.model].is_text and not others:
        _show_holdout(models, arguments)
        return
    sources = {
        path: models.get(path, path)
        for path in paths
        if path not in others or (not _is_folder(path) and is_vector_file(path))
    }
    benchmarks = [path for path in others if path not in sources]
    reports = compare(sources, benchmarks, **flags.given(arguments, EvaluationOptions))
    if arguments.json:
        output.print_json({label: _as_json(report) for label, report in reports.items()})
    else:
        _print_reports(reports, arguments.sections)


def _is_folder(path: str) -> bool:
    system, inner = fsspec.url_to_fs(path)
    return system.isdir(inner)


def _is_model(path: str) -> bool:
    """Also true of counts and of a damaged model, so that `load` explains what is wrong."""
    return bool(storage.kind_of(path)) or os.path.isfile(os.path.join(path, "saved_model.pb"))


def _show_holdout(models: dict[str, Model], arguments: argparse.Namespace) -> None:
    for name in flags.given(arguments, EvaluationOptions):
        raise InputError(f"{flag(name)} does not apply to stored held-out figures. Leave it out.")
    figures = {path: model.description.get("holdout") or {} for path, model in models.items()}
    for path in models:
        if not figures[path]:
            raise InputError(
                f"{path} has no held-out figures. Name a test table, or train with --holdout 0.2."
            )
    if arguments.json:
        output.print_json({path: {"holdout": held} for path, held in figures.items()})
        return
    metrics = dict.fromkeys(metric for held in figures.values() for metric in held)
    rows = [[metric, *(held.get(metric) for held in figures.values())] for metric in metrics]
    output.print_table(["held out", *figures], rows)


def _as_json(report: Report) -> dict[str, object]:
    benchmarks = {name: dataclasses.asdict(score) for name, score in report.items()}
    return {"benchmarks": benchmarks, "mean_similarity": report.mean_similarity}


def _print_reports(reports: dict[str, Report], by_section: bool) -> None:
    first, *_ = columns = list(reports.values())

    def rows_of(task: str) -> list[list[str]]:
        rows = []
        for name in [name for name, score in first.items() if score.task == task]:
            scores = [report[name] for report in columns]
            rows.append(_row(name, scores))
            for section in first[name].sections if by_section else ():
                rows.append(_row(f"  {section}", [score.sections[section] for score in scores]))
        return rows

    rows = rows_of("similarity")
    if len(rows) > 1:
        means = [cell for report in columns for cell in (output.show(report.mean_similarity), "")]
        rows.append(["mean similarity", *means])
    header = [cell for label in reports for cell in (label, "coverage")]
    output.print_table(["benchmark", *header], rows + rows_of("analogy"))


def _row(name: str, scores: Sequence[Score]) -> list[str]:
    row = [name]
    for score in scores:
        interval = "" if score.lower is None else f" [{score.lower:.3f}, {score.upper:.3f}]"
        row += [output.show(score.score) + interval, f"{score.covered}/{score.total}"]
    return row
