"""Prints what `lambert evaluate` finds on benchmarks of words and sentences."""

from collections.abc import Iterable, Mapping, Sequence

from trainer.cli import output
from trainer.evaluation.words.results import Report, Score

Row = list[str]


def print_reports(reports: Mapping[str, Report], by_section: bool) -> None:
    """Prints a row for each benchmark, and a score and a coverage for each model.

    Args:
        reports: by the model's path. All are of the same benchmarks.
        by_section: whether each section of the analogies gets a row too.
    """
    columns = list(reports.values())
    rows = _rows_of_task("similarity", columns, by_section)
    if len(rows) > 1:
        rows.append(_plain_row("mean similarity", (report.mean_similarity for report in columns)))
    rows += _rows_of_task("sentences", columns, by_section)
    rows += _rows_of_task("analogy", columns, by_section)

    header = ["benchmark"]
    for label in reports:
        header += [label, "coverage"]
    output.print_table(header, rows)


def _rows_of_task(task: str, reports: Sequence[Report], by_section: bool) -> list[Row]:
    rows = []
    for name, first_score in reports[0].items():
        if first_score.task != task:
            continue
        scores = [report[name] for report in reports]
        rows.append(_score_row(name, scores))
        if task == "sentences":
            rows.append(_plain_row("  Pearson", (score.pearson for score in scores)))
        if by_section:
            for section in first_score.sections:
                section_scores = [score.sections[section] for score in scores]
                rows.append(_score_row(f"  {section}", section_scores))
    return rows


def _score_row(name: str, scores: Iterable[Score]) -> Row:
    row = [name]
    for score in scores:
        interval = "" if score.lower is None else f" [{score.lower:.3f}, {score.upper:.3f}]"
        row += [output.show(score.score) + interval, f"{score.covered}/{score.total}"]
    return row


def _plain_row(name: str, values: Iterable[float | None]) -> Row:
    """A row of numbers that have no interval and no coverage."""
    row = [name]
    for value in values:
        row += [output.show(value), ""]
    return row
