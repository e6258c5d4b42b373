"""The options with which `lambert evaluate` scores search, and how it prints the figures."""

from typing import Annotated, Any

from trainer.cli import output
from trainer.cli.quality import ndcg_and_lead
from trainer.config.options import Help, Options, column_name


class SearchTestOptions(Options, frozen=True):
    """The keywords of `Model.evaluate` that apply only to search."""

    queries: Annotated[str | None, Help("a file with one query per line", metavar="FILE")] = None
    qrels: Annotated[
        str | None,
        Help(
            "relevance judgements in TREC format, by line number: QUERY 0 LINE GRADE",
            metavar="FILE",
        ),
    ] = None
    text_column: Annotated[
        str | None, Help("the texts are this column of a table", spell=column_name)
    ] = None


def print_search_quality(by_model: dict[str, dict[str, Any]]) -> None:
    """Prints what `Model.evaluate` gave, side by side, and then each model beside its baselines."""
    first = next(iter(by_model.values()))
    names = [name for name in first if name not in ("baselines", "verdict")]
    rows = [[name, *(metrics[name] for metrics in by_model.values())] for name in names]
    output.print_table(["search", *by_model], rows)
    if "baselines" in first:
        for path, metrics in by_model.items():
            print()
            _print_baselines(path, metrics["baselines"])
            print(f"\n{metrics['verdict']}")
        print("Intervals are 95%, over queries. Smoothed BM25 is this search without a model.")


def _print_baselines(path: str, by_method: dict[str, dict[str, Any]]) -> None:
    ndcg_name, recall_name, mrr_name, *_ = by_method["model"]
    rows = []
    for method, metrics in by_method.items():
        ndcg, lead = ndcg_and_lead(metrics, ndcg_name, digits=3)
        label = path if method == "model" else method
        rows.append([label, ndcg, metrics[recall_name], metrics[mrr_name], lead])
    output.print_table(["method", ndcg_name, recall_name, mrr_name, "model's lead"], rows)
