"""Small generated files under the names that the manual's examples use."""

import shutil
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

from tests.trainer import drift, shop

WORDS = {
    "iron": "king", "zinc": "queen", "gold": "man", "lead": "woman", "tin": "carrot",
    "nile": "paris", "rhine": "france", "volga": "berlin", "seine": "river", "ganges": "battery",
    "wolf": "dog", "bear": "puppy", "lynx": "stock", "otter": "market", "stoat": "friendliest",
    "apple": "zeal", "pear": "vigor", "plum": "oil", "grape": "fuel", "mouse": "energy",
    "w0": "the", "w1": "a", "w2": "shares", "w3": "loan", "peach": "new york",
}  # fmt: skip


def _texts():
    rows = drift.speeches().copy()
    rows["text"] = [" ".join(WORDS.get(x, x) for x in line.split()) for line in rows["text"]]
    numbers = rows["speech"].str[1:].astype(int)
    rows["year"], rows["party"] = (
        1800 + 2 * numbers,
        np.where(numbers % 2, "Democratic", "Republican"),
    )
    rows.to_csv("speeches.csv", index=False)
    for name, part in {
        "corpus": 4000,
        "january": 300,
        "february": 300,
        "reviews": 20,
        "new": 900,
    }.items():
        Path(f"{name}.txt").write_text("\n".join(rows["text"].sample(part, random_state=part)))

    Path("queries.txt").write_text("the battery died\n\nstock market\n")
    Path("reviews.qrels").write_text("1 0 2 1\n3 0 5 2\n")

    words = [word for word in WORDS.values() if " " not in word]
    Path("DATA/benchmarks").mkdir(parents=True)
    pairs = "".join(f"{a}\t{b}\t{len(a + b)}\n" for a, b in zip(words, words[3:], strict=False))
    Path("SimLex-999.txt").write_text(pairs)
    Path("questions-words.txt").write_text(": family\nman king woman queen\nking man queen woman\n")
    shutil.copy("SimLex-999.txt", "DATA/benchmarks")
    vectors = np.random.default_rng(0).normal(size=(len(words), 4)).astype("<f4")
    lines = (f"{word} ".encode() + x.tobytes() for word, x in zip(words, vectors, strict=True))
    Path("vectors.bin").write_bytes(f"{len(words)} 4\n".encode() + b"\n".join(lines))
    Path("vocab.txt").write_text("".join(f"{word} 50\n" for word in words))
    cells = [(i + 1, j + 1, 1.0 + i * j % 7) for i, j in np.ndindex(len(words), len(words))]
    Path("cooccurrence.bin").write_bytes(b"".join(struct.pack("<iid", *cell) for cell in cells))


def _tables():
    log = shop.log().query("customer < 'c13'")
    log = log.replace({"c0": "12347", "p8": "22423", "p12": "22699"})
    log["title"] = log["title"].replace(shop.title_of("p12"), "Green Regency Teacup and Saucer")
    log["when"] -= pd.Timestamp(shop.CUT) - pd.Timestamp("2011-11-10")
    today = log[-30:].assign(when=log["when"].max() + pd.Timedelta(days=1))
    headings = ["CustomerID", "StockCode", "Description", "Quantity", "InvoiceDate"]
    for name, own in (("invoices", log), ("today", today)):
        own.set_axis(headings, axis=1).to_csv(f"{name}.csv", index=False)
    aisles = log["title"].str.split().str[0]
    log[["product"]].assign(aisle=aisles).drop_duplicates().to_csv("products.csv", index=False)

    random = np.random.default_rng(0)
    users, artists = (
        ["alice", "ann", *map(str, range(28))],
        ["abba", "blur", *map(str, range(200, 240))],
    )
    cells = np.argwhere(random.random((len(users), len(artists))) < 0.4)
    plays = pd.DataFrame([(users[i], artists[j]) for i, j in cells], columns=["user", "artist"])
    plays["plays"] = random.geometric(0.05, len(plays))
    plays.to_csv("plays.csv", index=False)
    plays.to_csv("user_artists.dat", sep="\t", index=False)
    plays.reset_index().to_csv("log.tsv", sep="\t", index=False)
    plays.assign(plays=1 + plays["plays"] % 5).set_axis(
        ["userId", "movieId", "rating"], axis=1
    ).to_csv("ratings.csv", index=False)
    Path("artists.dat").write_text("id\tname\nabba\tABBA\n")
    np.savetxt("rtMatrix.txt", random.lognormal(size=(30, 30)), delimiter="\t")
    Path("pairs.csv").write_text("row,column\n1,2\n")
    scipy.io.mmwrite("matrix.mtx", scipy.sparse.coo_array(random.poisson(0.5, (12, 9))))
    for name, count in (("genes", 12), ("barcodes", 9)):
        Path(f"{name}.tsv").write_text("".join(f"{name}{number}\n" for number in range(count)))
    return {
        "tables.md": {"frame": plays},
        "logs.md": {"frame": log[:-60], "later": log[-60:], "today": today},
    }


def _columns():
    random = np.random.default_rng(0)
    athletes = pd.DataFrame({"ssf": random.uniform(30, 100, 120), "sex": ["f", "m"] * 60})
    athletes["bmi"] = 15 + 0.05 * athletes["ssf"] + random.lognormal(1, 0.3, 120)
    for name in ("ais", "athletes"):
        athletes.to_csv(f"{name}.csv", index=False)
    pd.DataFrame({"dat": random.standard_t(4, 300)}).to_csv("SP500.csv", index=False)
    days = np.random.default_rng(0).exponential(3000, 100)
    pd.DataFrame({"days": days.clip(max=4000), "alive": days > 4000}).to_csv("pbc.csv", index=False)


def write_all():
    """Into the working folder. Returns the variables that each page takes for granted."""
    _texts()
    _columns()
    return _tables()
