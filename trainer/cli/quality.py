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
        [name, *(_figure(metrics.get(name), _digits(metrics)) for metrics in by_model.values())]
        for name in names
        if name not in _COMPARISON
    ]
    output.print_table([title, *by_model], rows)
    for path, metrics in by_model.items():
        if metrics.get("baselines"):
            print()
            _print_baselines(path, metrics["baselines"], _digits(metrics))
            print(f"\n{metrics['verdict']}")
    if "baselines" in names:
        print("Intervals are 95%, over rows. Baselines got their best settings on this very test.")


def ndcg_and_lead(metrics: dict[str, Any], ndcg_name: str, digits: int) -> tuple[str, str]:
    """A method's NDCG and the model's lead over it, with their intervals. The model has no lead."""

    def with_interval(value: float, interval: list[float], sign: str = "") -> str:
        return "{} [{}, {}]".format(*(f"{x:{sign}.{digits}f}" for x in (value, *interval)))

    ndcg = with_interval(metrics[ndcg_name], metrics["interval"])
    if "lead" not in metrics:
        return ndcg, ""
    return ndcg, with_interval(metrics["lead"], metrics["lead_interval"], sign="+")


def _digits(metrics: dict[str, Any]) -> int:
    """The figures of the next event are small, and the field gives them to four places."""
    return 4 if any(name.startswith("hit_rate") for name in metrics) else 3


def _figure(value: Any, digits: int) -> Any:
    return output.Rounded(value, digits) if isinstance(value, float) else value


def _print_baselines(path: str, by_method: dict[str, dict[str, Any]], digits: int) -> None:
    ndcg_name, *other_names = (name for name in by_method["model"] if name != "interval")
    rows = []
    for method, metrics in by_method.items():
        label = path if method == "model" else method
        ndcg, lead = ndcg_and_lead(metrics, ndcg_name, digits)
        others = [_figure(metrics[name], digits) for name in other_names]
        settings = ", ".join(
            f"{name} {value}" if isinstance(value, str) else f"{name} {value:g}"
            for name, value in metrics.get("settings", {}).items()
        )
        rows.append([label, ndcg, *others, lead, settings])
    titles = [name.removesuffix("_coverage") for name in other_names]
    output.print_table(["method", ndcg_name, *titles, "model's lead", "settings"], rows)
