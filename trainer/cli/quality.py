"""Prints what `lambert evaluate` finds for the models of tables."""

from typing import Any

from trainer.cli import output

_COMPARISON = ("baselines", "verdict")


def print_metrics(title: str, by_model: dict[str, dict[str, Any]]) -> None:
    """Prints the models side by side, and then each beside its baselines.

    Args:
        title: heads the column of the metrics' names.
        by_model: what `Model.evaluate` gave, by the model's path.
    """
    names = dict.fromkeys(name for metrics in by_model.values() for name in metrics)
    rows = [
        [name, *(metrics.get(name) for metrics in by_model.values())]
        for name in names
        if name not in _COMPARISON
    ]
    output.print_table([title, *by_model], rows)
    for path, metrics in by_model.items():
        if metrics.get("baselines"):
            print()
            _print_baselines(path, metrics["baselines"])
            print(f"\n{metrics['verdict']}")
    if "baselines" in names:
        print("Intervals are 95%, over rows. Baselines got their best settings on this very test.")


def _print_baselines(path: str, by_method: dict[str, dict[str, Any]]) -> None:
    ndcg_name, recall_name, *_ = by_method["model"]
    rows = []
    for method, metrics in by_method.items():
        label = path if method == "model" else method
        ndcg = "{:.3f} [{:.3f}, {:.3f}]".format(metrics[ndcg_name], *metrics["interval"])
        lead = ""
        if "lead" in metrics:
            lead = "{:+.3f} [{:+.3f}, {:+.3f}]".format(metrics["lead"], *metrics["lead_interval"])
        chosen = metrics.get("settings", {})
        settings = ", ".join(f"{name} {value:g}" for name, value in chosen.items())
        coverage = metrics["catalogue_coverage"]
        rows.append([label, ndcg, metrics[recall_name], coverage, lead, settings])
    header = ["method", ndcg_name, recall_name, "catalogue", "model's lead", "settings"]
    output.print_table(header, rows)
