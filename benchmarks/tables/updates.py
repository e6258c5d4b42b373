"""A shop's model after an update for each day, beside one that is trained anew and one left alone.

    python -m benchmarks.tables.updates online-retail.csv.xz [--days 30] [--every 15]

The days are the last ones with sales before `--test-after`. After every so many, the three models
are tested on the 30 days that follow, for the customers whom the first one knows.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

import trainer
from benchmarks.tables.shop import COLUMN, ROW, TIME, VALUE, figures
from trainer.cli.output import print_table

READING = {"columns": f"{ROW},{COLUMN},{VALUE}", "time": TIME, "skip_bad_rows": True}
DAY = pd.Timedelta(days=1)
TEST_SPAN = 30 * DAY


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("--test-after", default="2011-11-10")
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--every", type=int, default=15)
    parser.add_argument("--dim", type=int)
    arguments = parser.parse_args()
    log = pd.read_csv(arguments.log, dtype=str)
    dates = pd.to_datetime(log[TIME]).dt.normalize()
    is_sound = log[ROW].notna() & (log[VALUE].astype(float) > 0)
    days = sorted(dates[is_sound & (dates < arguments.test_after)].unique())[-arguments.days :]

    with tempfile.TemporaryDirectory() as scratch:

        def export(lines: pd.Series) -> Path:
            file = Path(scratch, "export.csv")
            log[lines].to_csv(file, index=False)
            return file

        def train(lines: pd.Series, name: str) -> trainer.Model:
            options = {**READING, "name_column": "Description", "dim": arguments.dim}
            return trainer.train(export(lines), Path(scratch, name), **options)

        first = updated = train(dates < days[0], "first")
        is_known = is_sound & log[ROW].isin(first.rows.keys)
        table = []
        for count, day in enumerate(days, 1):
            updated = trainer.update(updated, export(dates == day), Path(scratch, "updated"))
            if count % arguments.every and count < len(days):
                continue
            before = log[is_known & (dates <= day)]
            after = log[is_known & (dates > day) & (dates <= day + TEST_SPAN)]
            anew = train(dates <= day, "anew")
            for name, model in (("never updated", first), ("updated", updated), ("anew", anew)):
                tuned_on = pd.Timestamp(model.specification.tuning.until, unit="s").normalize()
                age = (day - tuned_on) // DAY
                table.append([f"{name}, day {count}", *figures(model, before, after), age])
    print_table(["model", "new items", "with repeats", "days since the trials"], table)


if __name__ == "__main__":
    main()
