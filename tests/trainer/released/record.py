"""Makes the samples and records the answers that the tests beside it replay.

Run it on a release only, with this folder copied into a checkout of that release. On any other
code it would record the very changes that the tests are there to catch. In a checkout of 488ce1e:

    python -m tests.trainer.released.record 488ce1e

For commit c9ff668 the argument is `0.1.0`.

It never replaces the samples or an answer. It records the questions that have no answer yet, and
drops the answers that have no question any more. To start over, first delete the release's
`answers.json`, and its `samples.tar.xz` too if the samples are to change.
"""

import argparse
import contextlib
import json
import signal
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import keras
import numpy as np

from tests.trainer.released.answers import RELEASE_0_1_0, RELEASE_488CE1E, lambert, run, unpack
from tests.trainer.released.catalog import QUESTIONS
from tests.trainer.released.release_488ce1e import samples as samples_488ce1e
from tests.trainer.released.samples import CHECKPOINTS, COUNTS, MODELS
from trainer.exports import lookup_layer

TOPICS = [
    ["apple", "apples", "pear", "pears", "plum", "plums", "grape", "café"],
    ["iron", "irons", "zinc", "gold", "golden", "lead", "tin", "copper"],
    ["nile", "rhine", "volga", "seine", "river", "rivers", "water", "sea"],
    ["wolf", "wolf's", "bear", "bears", "tiger", "cat", "otter", "otters"],
]
FILLER = ["the", "and", "of", *(f"w{n}" for n in range(25))]
USERS = ["ann", "007", "7", "=sum", *(f"u{n}" for n in range(4, 90))]
ITEMS = ["abba", "blur", "Björk", '"Earth, Wind & Fire"', *(f"i{n}" for n in range(4, 80))]

FILES = {
    "allow.txt": "i20\ni21\ni22\ni23\ni24\ni25\n",
    "exclude.txt": "i21\ni24\n",
    "pairs.csv": "user,artist,plays\nann,abba,0\n007,Björk,12\n=sum,blur,1\nnobody,abba,2\n",
    "new-plays.csv": "user,artist,plays\nbo,abba,30\nbo,blur,4\nbo,i9,2\ncy,i7,1\ncy,nothing,5\n",
    "names.csv": "name,id\nThe Swedes,abba\nThe Britons,blur\nAnn Lee,ann\n",
    "layout.txt": "a;x;1,5\n a;y;2\nb;x;1.200,25\n",
    "dense.txt": "id 10 20 30\n1 0.5 NA -2\n2 0 1.5 3\n",
    "matrix.mtx": "%%MatrixMarket matrix coordinate integer general\n6 2 6\n"
    "1 1 4\n2 2 1\n3 1 2\n4 2 7\n5 1 1\n6 1 3\n",
    "vocab.txt": "The 9\nCat 6\nsat 5\n",
    "benchmarks/questions.txt": ": plurals\napple apples pear pears\npear pears plum plums\n"
    "river rivers bear bears\notter otters iron irons\nplum plums nothing nothings\n"
    ": topics\napple pear iron zinc\nnile rhine wolf bear\nGold tin sea water\n",
}


def write(name, lines):
    path = Path("inputs", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(lines if isinstance(lines, str) else "\n".join(lines) + "\n", "utf-8")


def write_text(random):
    def falling(count, power):
        weights = np.arange(1, count + 1) ** -power
        return weights / weights.sum()

    lines = []
    for _ in range(900):
        topic = TOPICS[random.choice(4, p=falling(4, 0.5))]
        words = [*random.choice(topic, 4, p=falling(8, 0.7))]
        words += [*random.choice(FILLER, 4, p=falling(len(FILLER), 1.0))]
        line = " ".join(random.permutation(words))
        lines.append(line.capitalize() + "." if random.random() < 0.2 else line)
    write("corpus.txt", lines)

    words, ratings = np.ravel(TOPICS), ["word1\tword2\tscore", "apple\tnothing\t1.0"]
    for _ in range(40):
        i, j = random.choice(len(words), 2, replace=False)
        ratings.append(
            f"{words[i]}\t{words[j]}\t{5 * (i // 8 == j // 8) + 5 * random.random():.2f}"
        )
    write("benchmarks/ratings.txt", ratings)
    numbers = random.normal(size=(len(words) - 4, 3)).round(3)
    write("vectors.txt", [f"{words[n]} {x} {y} {z}" for n, (x, y, z) in enumerate(numbers)])
    cells = [(1, 2, 3.5), (2, 1, 3.5), (1, 3, 1.0), (3, 1, 1.0), (2, 2, 0.5)]
    np.array(cells, "<i4,<i4,<f8").tofile("inputs/cooccurrence.bin")


def write_tables(random):
    shape = len(USERS), len(ITEMS)
    scores = 0.6 * random.normal(size=(shape[0], 3)) @ random.normal(size=(3, shape[1]))
    scores += random.normal(0, 0.4, (shape[0], 1)) + random.normal(0, 0.4, shape[1])
    z = random.normal(size=shape)
    plays = np.ceil(np.exp(1 + 0.5 * scores + 0.6 * z)).astype(int)
    times = (3 + 0.5 * scores + 0.3 * z * np.exp(0.2 * z)).round(3)
    tables = {
        "plays": (plays, random.random(shape) < -np.expm1(-np.exp(scores - 0.5))),
        "times": (times, random.random(shape) < 0.45),
    }
    tested = random.random(shape) < 0.03
    for name, (values, filled) in tables.items():
        for prefix, kept in (("", filled & ~tested), ("test-", filled & tested)):
            lines = [f"{USERS[i]},{ITEMS[j]},{values[i, j]}" for i, j in np.argwhere(kept)]
            write(f"{prefix}{name}.csv", [f"user,artist,{name}", *lines])

    z = random.normal(size=120)
    bmi = 22 + 2 * z * np.exp(0.15 * z)
    write("athletes.csv", ["sex,bmi", *(f"{'fm'[n % 2]},{x:.2f}" for n, x in enumerate(bmi))])


def interrupt(name, arguments):
    """Trains until a checkpoint holds two epochs, and then presses Ctrl-C."""
    manifest = Path("model.checkpoint/manifest.json")
    batch_end = keras.callbacks.CallbackList.on_train_batch_end

    def stop_when_ready(*arguments, **keywords):
        batch_end(*arguments, **keywords)
        history = (
            json.loads(manifest.read_text())["position"]["history"] if manifest.exists() else {}
        )
        if len(history.get("loss", [])) >= 2:
            signal.raise_signal(signal.SIGINT)

    with mock.patch.object(keras.callbacks.CallbackList, "on_train_batch_end", stop_when_ready):
        status, _ = run(f"train {arguments} --out model --checkpoint-every 0")
    assert status == 130
    manifest.parent.rename(f"checkpoints/{name}")


def run_commands(counts, models, checkpoints):
    for name, arguments in counts.items():
        lambert(f"count {arguments} --out counts/{name}")
    for name, arguments in models.items():
        lambert(f"train {arguments} --out models/{name}")
    Path("checkpoints").mkdir()
    for name, arguments in checkpoints.items():
        interrupt(name, arguments)


def make_0_1_0():
    for name, text in FILES.items():
        write(name, text)
    write_text(np.random.default_rng(0))
    write_tables(np.random.default_rng(1))
    run_commands(COUNTS, MODELS, CHECKPOINTS)
    keras.utils.set_random_seed(0)
    layers = lookup_layer("models/text"), keras.layers.GlobalAveragePooling1D()
    classifier = [keras.Input([None], dtype="string"), *layers, keras.layers.Dense(1)]
    keras.Sequential(classifier).save("classifier.keras")


def make_488ce1e():
    for name, lines in samples_488ce1e.input_files().items():
        write(name, lines)
    run_commands(samples_488ce1e.COUNTS, samples_488ce1e.MODELS, samples_488ce1e.CHECKPOINTS)
    samples_488ce1e.save_keras_files()


RELEASES = {"0.1.0": (RELEASE_0_1_0, make_0_1_0), "488ce1e": (RELEASE_488CE1E, make_488ce1e)}


def pack(release):
    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(release.samples, "w:xz") as archive:
        for path in sorted(Path().iterdir()):
            archive.add(path, filter=anonymous)


def main():
    parser = argparse.ArgumentParser(description="Record the answers of the checked-out release.")
    parser.add_argument("release", choices=RELEASES)
    release, make_samples = RELEASES[parser.parse_args().release]
    if not release.samples.exists():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            make_samples()
            pack(release)
    known = release.recorded_answers() if release.recording.exists() else {}
    questions = QUESTIONS[release]
    try:
        with tempfile.TemporaryDirectory() as folder:
            unpack(folder, release)
            for name in [name for name in questions if name not in known]:
                known[name] = questions[name].answer(folder)
    finally:  # a question that fails does not cost the others' answers
        entries = [{name: known[name]} for name in questions if name in known]
        lines = [json.dumps(entry, ensure_ascii=False)[1:-1] for entry in entries]
        release.recording.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    main()
