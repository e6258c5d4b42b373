"""Writes small logs, and reads their counts back."""

import numpy as np
import pandas as pd

import trainer
from trainer.counting.tables import collecting, pieces

HEADER = "user,item,quantity,when\n"


def export(path, *lines):
    path.write_text(HEADER + "".join(f"{line}\n" for line in lines))
    return path


def count(source, **options):
    return trainer.count_table(source, columns="user,item,quantity", time="when", **options)


def quantities(counts):
    """`{(row, column): value}` of counts or of a model."""
    cells = counts.all_cells() if isinstance(counts, trainer.Counts) else counts.filled_cells()
    return {(counts.rows.keys[i], counts.columns.keys[j]): value for i, j, value in cells.tolist()}


def times_of(counts):
    return pd.to_datetime(counts.events["time"], unit="s")


def stored_files(counts):
    """The bytes of each file that some counts consist of."""
    return {name: bytes(counts._files.map(name)) for name in counts._files.names}


def shrink_pieces(monkeypatch, lines):
    """Makes `memory="1G"` hold so many lines, and numbers the keys of each batch at once."""
    monkeypatch.setattr(pieces, "_BYTES_A_LINE", 2**29 // lines)
    monkeypatch.setattr(collecting, "_KEY_BYTES_AT_ONCE", 0)
    monkeypatch.setattr(collecting, "_TIMES_THE_KNOWN_KEYS", 0)


def random_log(lines, seed=0):
    """Purchases in 90 days, in order. One customer makes a third, and quantities are tenths."""
    random = np.random.default_rng(seed)
    users = random.integers(1, 60, lines) * (random.random(lines) > 1 / 3)
    seconds = np.sort(random.choice(90 * 86400, lines, replace=False))
    return pd.DataFrame(
        {
            "user": users.astype(str),
            "item": np.char.add("i", random.integers(40, size=lines).astype(str)),
            "quantity": random.integers(1, 40, lines) / 10,
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, unit="s"),
        }
    )


def messy_exports(folder, date_format="%F %T"):
    """Overlapping exports with returns, stray dates, names, and customers in two spellings.

    Returns:
        The files, and the log that they are exports of.
    """
    log = random_log(1200)
    returns = log[::25].assign(quantity=-log["quantity"], when=log["when"] + pd.Timedelta(1, "s"))
    log = pd.concat([log, returns]).sort_values("when", ignore_index=True)
    log.loc[[100, 900], "when"] = pd.to_datetime(["1980-01-01", "2027-03-03"])
    log["name"] = log["item"] + np.where(log.index % 4, " jar", " tin")
    files = [folder / f"{start:04}.csv" for start in (0, 300, 600)]
    for file in files:
        part = log[int(file.stem) :][:700]
        floated = part.assign(user=part["user"] + ".0" * (file == files[1]))
        floated.to_csv(file, index=False, date_format=date_format)
    return files, log


def steps_of(source, history=None):
    """`{row: [column, ...]}`, oldest first, of counts or of a model."""
    steps = {}
    for step in source.history if history is None else history:
        row = source.rows.keys[step["row"]] if history is None else int(step["row"])
        steps.setdefault(row, []).append(source.columns.keys[step["column"]])
    return steps


def visits_of(source):
    """Each anonymous visit's columns, oldest first. The visits are sorted."""
    if isinstance(source, trainer.Counts):
        guests, keys = source.guests, source.columns.keys
        if guests is None:
            return []
        positions = [keys.index(key) if key in keys else -1 for key in guests.column_keys]
        visits = guests.visits(np.array(positions))
    else:
        visits = source.visits
    return sorted(steps_of(source, visits).values())


def visited_log(lines=600):
    """Visits of five lines in one moment, which come in no order. Every fourth is a guest's."""
    log = random_log(lines).assign(quantity=1)
    visits = np.random.default_rng(1).permutation(lines // 5).repeat(5)
    users = np.where(visits % 4, np.char.add("u", (visits % 23).astype(str)), "")
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(visits * 7, unit="h")
    return log.assign(user=users, when=times, visit=np.char.add("v", visits.astype(str)))


def in_order(log, by):
    """pandas' `{key: [item, ...]}`, by time and then by line."""
    return log.sort_values("when", kind="stable").groupby(by)["item"].agg(list).to_dict()
