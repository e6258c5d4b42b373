"""`lambert evaluate`."""

import argparse
import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from trainer import store
from trainer.cli import flags, output
from trainer.cli.coverage import check_plot, plot_coverage, print_coverage
from trainer.cli.quality import print_metrics
from trainer.config.counting import TABLE_INPUTS, TableOptions
from trainer.config.options import flag
from trainer.errors import InputError
from trainer.evaluation import compare
from trainer.evaluation.words.options import EvaluationOptions
from trainer.evaluation.words.results import Report, Score
from trainer.evaluation.words.vector_files import is_vector_file
from trainer.model.summary import stored_metrics
from trainer.predict.coverage import BY_SIZE
from trainer.predict.curves import Calibration
from trainer.queries import Model
from trainer.reading.files import is_web
from trainer.store.systems import locate_file


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL|VECTORS", help="a model's folder, or a word2vec or GloVe file"
    )
    parser.add_argument(
        "others",
        metavar="BENCHMARK",
        nargs="*",
        help="files or folders of word pairs, sentence pairs and analogies (default: those in "
        "gensim's wheel); for the model of a table, a test table; further models and vector "
        "files are scored side by side",
    )
    parser.add_argument("--sections", action="store_true", help="list analogies by section")
    parser.add_argument(
        "--plot", metavar="PNG", type=Path, help="draw the intervals' coverage (or .svg, .pdf)"
    )
    flags.add_shared(parser, "--json")
    flags.add_options(parser, EvaluationOptions, "benchmarks")
    test = parser.add_argument_group("a test table", argument_default=argparse.SUPPRESS)
    test.add_argument("--top", metavar="N", type=int, help="rank this many (default: 10)")
    test.add_argument(
        "--baselines", action="store_true", help="rank with simple methods too, and compare"
    )
    test.add_argument("--repeats", action="store_true", help="rank a row's own columns too")
    test.add_argument("--input", choices=TABLE_INPUTS, help="what the table is")
    flags.add_options(parser, TableOptions, "reading a test table")


def run(arguments: argparse.Namespace) -> None:
    paths = list(dict.fromkeys([arguments.model, *arguments.others]))
    models = {path: Model.open(path) for path in paths if _is_model(path)}
    others = [path for path in paths[1:] if path not in models]
    is_table = (
        arguments.model in models and not models[arguments.model].specification.kind.symmetric
    )
    if arguments.plot:
        check_plot(arguments.plot, models.values(), has_test=is_table and bool(others))
    if is_table:
        _evaluate_tables(models, others, arguments)
        return
    if _table_flags(arguments) and not (is_web(paths[0]) or store.fetch(paths[0]).exists()):
        raise InputError(f"{paths[0]} does not exist.")
    _refuse(_table_flags(arguments), "benchmarks")
    sources = {
        path: models.get(path, path)
        for path in paths
        if path not in others or (not _is_folder(path) and is_vector_file(path))
    }
    benchmarks = [path for path in others if path not in sources]
    reports = compare(sources, benchmarks, **flags.given(arguments, EvaluationOptions))
    sizes = {
        path: model.specification.state[Calibration].coverage for path, model in models.items()
    }
    if arguments.json:
        output.print_json(
            {name: _as_json(own) | {BY_SIZE: sizes.get(name, [])} for name, own in reports.items()}
        )
    else:
        _print_reports(reports, arguments.sections)
        print_coverage(sizes)
    if arguments.plot:
        plot_coverage(sizes, arguments.plot)


def _is_folder(path: str) -> bool:
    if is_web(path):
        return False
    system, inner = locate_file(path)
    return system.isdir(inner)


def _is_model(path: str) -> bool:
    """Also true of counts and of a damaged model, so that `load` explains what is wrong."""
    return bool(store.kind_of(path)) or os.path.isfile(os.path.join(path, "saved_model.pb"))


def _refuse(options: dict[str, Any], subject: str) -> None:
    if options:
        raise InputError(f"{flag(next(iter(options)))} does not apply to {subject}. Leave it out.")


def _table_flags(arguments: argparse.Namespace) -> dict[str, Any]:
    names = ("top", "baselines", "repeats", "input")
    own = {name: value for name, value in vars(arguments).items() if name in names}
    return own | flags.given(arguments, TableOptions)


def _evaluate_tables(
    models: dict[str, Model], tables: list[str], arguments: argparse.Namespace
) -> None:
    """On the user's test table, or else show the figures that training stored."""
    options = flags.given(arguments, EvaluationOptions)
    shared = {name: options.pop(name) for name in ("level", "encoding") if name in options}
    _refuse(options | ({"sections": True} if arguments.sections else {}), "the model of a table")
    options = shared | _table_flags(arguments)
    if len(tables) > 1:
        raise InputError(f"Name one test table, or a folder of its parts, not {len(tables)}.")
    if options or tables:
        from trainer.evaluation.tables import evaluate_table

        options["by_size"] = True
        table = tables[0] if tables else None
        metrics = {path: evaluate_table(own, table, **options) for path, own in models.items()}
        sizes = {path: own.pop(BY_SIZE) for path, own in metrics.items()}
    else:
        sizes = {
            path: model.specification.state[Calibration].coverage for path, model in models.items()
        }
        metrics = {path: stored_metrics(model, path) for path, model in models.items()}
    if arguments.json:
        title = "test" if tables else "holdout"
        output.print_json(
            {path: {title: own, BY_SIZE: sizes[path]} for path, own in metrics.items()}
        )
    else:
        print_metrics("test" if tables else "held out", metrics)
        print_coverage(sizes)
    if arguments.plot:
        plot_coverage(sizes, arguments.plot)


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
            if task == "sentences":
                cells = (cell for score in scores for cell in (output.show(score.pearson), ""))
                rows.append(["  Pearson", *cells])
            for section in first[name].sections if by_section else ():
                rows.append(_row(f"  {section}", [score.sections[section] for score in scores]))
        return rows

    rows = rows_of("similarity")
    if len(rows) > 1:
        means = [cell for report in columns for cell in (output.show(report.mean_similarity), "")]
        rows.append(["mean similarity", *means])
    header = [cell for label in reports for cell in (label, "coverage")]
    output.print_table(["benchmark", *header], rows + rows_of("sentences") + rows_of("analogy"))


def _row(name: str, scores: Sequence[Score]) -> list[str]:
    row = [name]
    for score in scores:
        interval = "" if score.lower is None else f" [{score.lower:.3f}, {score.upper:.3f}]"
        row += [output.show(score.score) + interval, f"{score.covered}/{score.total}"]
    return row
