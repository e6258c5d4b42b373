"""`lambert evaluate`."""

import argparse
import dataclasses
import os
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from trainer import store
from trainer.cli import flags, output
from trainer.cli.coverage import check_plot, plot_coverage, print_coverage, stored_coverage
from trainer.cli.parser import Parser
from trainer.cli.quality import print_metrics
from trainer.cli.scores import print_reports
from trainer.cli.search_quality import SearchTestOptions, print_search_quality
from trainer.config import Config
from trainer.config.counting import TableOptions
from trainer.config.options import Help, Options, refuse
from trainer.errors import InputError
from trainer.evaluation import compare
from trainer.evaluation.words.options import EvaluationOptions
from trainer.evaluation.words.results import Report
from trainer.evaluation.words.vector_files import is_vector_file
from trainer.model.summary import stored_metrics
from trainer.predict.coverage import BY_SIZE, Coverage
from trainer.queries import Model, load
from trainer.reading.sources.files import is_web
from trainer.store.systems import locate_file


class TableTestOptions(Options, frozen=True):
    """The keywords of `Model.evaluate` that apply only to the model of a table."""

    top: Annotated[int | None, Help("the k of the ranking metrics (default: 10)")] = None
    next: Annotated[bool, Help("evaluate next-item prediction")] = False
    baselines: Annotated[bool, Help("compare with simple baselines")] = False
    repeats: Annotated[
        bool, Help("also rank and test the pairs that occur in the training data")
    ] = False
    input: Annotated[
        Literal["pairs", "matrix", "lists", "sequences", "baskets"] | None,
        Help("the table's format"),
    ] = None


class _AlsoForTables(msgspec.Struct, frozen=True):
    """Those of the `EvaluationOptions` that `Model.evaluate` takes too, with its own defaults."""

    level: float | None = None
    encoding: str | None = None


class _AlsoForSearch(msgspec.Struct, frozen=True):
    """The options of other sections that the evaluation of search takes too."""

    top: int | None = None
    baselines: bool = False
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    sheet: str | None = None


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    parser.add_argument(
        "model", metavar="MODEL|VECTORS", help="a model's folder, or a word2vec or GloVe file"
    )
    parser.add_argument(
        "others",
        metavar="BENCHMARK",
        nargs="*",
        default=[],
        help="files or folders of word pairs, sentence pairs and analogies (default: those in "
        "gensim's wheel); for the model of a table, a test table; with --queries, the texts or "
        "their index; further models and vector files are scored side by side",
    )
    parser.add_argument("--sections", action="store_true", help="list analogies by section")
    parser.add_argument(
        "--plot",
        metavar="PNG",
        type=Path,
        help="plot the coverage of the predictive intervals to a .png, .svg or .pdf file",
    )
    flags.add_shared(parser, "--json")
    flags.add_options(parser, EvaluationOptions, "benchmarks")
    flags.add_options(parser, TableTestOptions, "a test table")
    flags.add_options(parser, TableOptions, "reading a test table")
    flags.add_options(parser, SearchTestOptions, "search, which also takes --top and --baselines")


def run(arguments: argparse.Namespace) -> None:
    """Scores the models side by side. The first one decides whether on benchmarks or a table."""
    paths = list(dict.fromkeys([arguments.model, *arguments.others]))
    models = {path: load(path) for path in paths if _is_model(path)}
    files = [path for path in paths[1:] if path not in models]
    if flags.given(arguments, SearchTestOptions):
        _evaluate_search(models, files, arguments)
        return
    first_model = models.get(arguments.model)
    is_table = first_model is not None and not first_model.specification.kind.symmetric
    if arguments.plot:
        check_plot(arguments.plot, models.values(), has_test=is_table and bool(files))

    # The function that takes these options checks them.
    config = Config(flags.given(arguments, EvaluationOptions, TableTestOptions, TableOptions))
    if is_table:
        coverage = _evaluate_tables(models, files, config, arguments)
    else:
        coverage = _evaluate_words(models, paths, config, arguments)
    if not arguments.json:
        print_coverage(coverage)
    if arguments.plot:
        plot_coverage(coverage, arguments.plot)


def _evaluate_search(
    models: dict[str, Model], files: list[str], arguments: argparse.Namespace
) -> None:
    sections = EvaluationOptions, TableTestOptions, TableOptions, SearchTestOptions
    config = Config(flags.given(arguments, *sections))
    refuse(config.without(_AlsoForSearch).given(*sections[:-1]), "does not apply to search")
    if arguments.plot or arguments.sections:
        raise InputError("--plot and --sections do not apply to search. Leave them out.")
    if arguments.model not in models or len(files) != 1:
        raise InputError("To evaluate search, name a model and then one file of texts or an index.")
    if config[SearchTestOptions].queries is None:
        raise InputError("To evaluate search, give a file of texts, --queries and --qrels.")
    keywords = config.to_dict()
    by_model = {path: model.evaluate(files[0], **keywords) for path, model in models.items()}
    if arguments.json:
        output.print_json({path: {"search": metrics} for path, metrics in by_model.items()})
    else:
        print_search_quality(by_model)


def _evaluate_words(
    models: dict[str, Model], paths: list[str], config: Config, arguments: argparse.Namespace
) -> dict[str, Coverage]:
    """Prints the scores on benchmarks, and returns each model's stored coverage.

    Args:
        paths: all that the user named: models, files of vectors and benchmarks.
    """
    first, *others = paths
    table_options = config.given(TableTestOptions, TableOptions)
    # The mistake is then more likely in the path of a table's model than in the flag.
    if table_options and not is_web(first) and not store.fetch(first).exists():
        raise InputError(f"{first} does not exist.")
    refuse(table_options, "does not apply to benchmarks")

    benchmarks = [path for path in others if path not in models and not _holds_vectors(path)]
    sources = {path: models.get(path, path) for path in paths if path not in benchmarks}
    reports = compare(sources, benchmarks, **config.to_dict())
    coverage = {path: stored_coverage(model) for path, model in models.items()}
    if arguments.json:
        output.print_json(
            {path: _as_json(report, coverage.get(path, [])) for path, report in reports.items()}
        )
    else:
        print_reports(reports, arguments.sections)
    return coverage


def _evaluate_tables(
    models: dict[str, Model], tables: list[str], config: Config, arguments: argparse.Namespace
) -> dict[str, Coverage]:
    """Prints the metrics on a test table, or else those of training, and returns the coverage."""
    benchmark_options = config.without(_AlsoForTables).given(EvaluationOptions)
    refuse(benchmark_options, "does not apply to the model of a table")
    if arguments.sections:
        raise InputError("--sections does not apply to the model of a table. Leave it out.")
    if arguments.plot and config[TableTestOptions].next:
        raise InputError("--plot draws intervals, and --next tests none. Leave one out.")
    if len(tables) > 1:
        raise InputError(f"Name one test table, or a folder of its parts, not {len(tables)}.")

    table = tables[0] if tables else None
    keywords = config.to_dict()
    table_models = [model for model in models.values() if not model.specification.kind.symmetric]
    metrics, coverage = {}, {}
    for path, model in models.items():
        if tables or keywords or model.config.counting.input == "sequences":
            rivals = [other for other in table_models if other is not model]
            metrics[path] = model.evaluate(table, by_size=True, rivals=rivals, **keywords)
            coverage[path] = metrics[path].pop(BY_SIZE)
        else:
            metrics[path] = stored_metrics(model, path)
            coverage[path] = stored_coverage(model)

    is_test = tables or any("events" in figures for figures in metrics.values())
    if arguments.json:
        title = "test" if is_test else "holdout"
        output.print_json(
            {path: {title: metrics[path], BY_SIZE: coverage[path]} for path in models}
        )
    else:
        print_metrics("test" if is_test else "held out", metrics)
    return coverage


def _is_model(path: str) -> bool:
    """Also true of counts and of a damaged model, so that `load` explains what is wrong."""
    kind = store.kind_of(path)
    return kind not in (None, "index") or os.path.isfile(os.path.join(path, "saved_model.pb"))


def _holds_vectors(path: str) -> bool:
    return not _is_folder(path) and is_vector_file(path)


def _is_folder(path: str) -> bool:
    if is_web(path):
        return False
    system, inner_path = locate_file(path)
    return system.isdir(inner_path)


def _as_json(report: Report, coverage: Coverage) -> dict[str, object]:
    benchmarks = {name: dataclasses.asdict(score) for name, score in report.items()}
    return {"benchmarks": benchmarks, "mean_similarity": report.mean_similarity, BY_SIZE: coverage}
