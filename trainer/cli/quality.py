"""Prints what `lambert evaluate` finds for the models of tables."""

from typing import Any

from trainer.cli import output

_COMPARISON = ("baselines", "verdict")


def print_metrics(title: str, by_model: dict[str, dict[str, Any]]) -> None:
    """The models side by side, and then each beside its baselines."""
    names = dict.fromkeys(name for own in by_model.values() for name in own)
    rows = [
        [name, *(own.get(name) for own in by_model.values())]
        for name in names
        if name not in _COMPARISON
    ]
    output.print_table([title, *by_model], rows)
    for path, own in by_model.items():
        if lines := own.get("baselines"):
            print()
            _print_baselines(path, lines)
            print(f"\n{own['verdict']}")
    if "baselines" in names:
        print("Intervals are 95%, over rows. Baselines got their best settings on this very test.")


def _print_baselines(path: str, lines: dict[str, dict[str, Any]]) -> None:
    ndcg, recall, *_ = lines["model"]
    rows = [
        [
            path if name == "model" else name,
            "{:.3f} [{:.3f}, {:.3f}]".format(own[ndcg], *own["interval"]),
            own[recall],
            own["catalogue_coverage"],
            "{:+.3f} [{:+.3f}, {:+.3f}]".format(own["lead"], *own["lead_interval"])
            if "lead" in own
            else "",
            ", ".join(f"{key} {x:g}" for key, x in own.get("settings", {}).items()),
        ]
        for name, own in lines.items()
    ]
    output.print_table(["method", ndcg, recall, "catalogue", "model's lead", "settings"], rows)
