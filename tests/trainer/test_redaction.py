"""A URL's password and signature reach no file that is stored, and no message."""

import functools
import http.server
import json
import shutil
import subprocess
import sys
import threading

import pytest

import trainer
from tests.trainer import samples
from tests.trainer.command import lambert, run

SIGNED = "?X-Amz-Credential=SECRET/a.b&X-Amz-Signature=SECRET"


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def url(tmp_path):
    """The address, with a password, of a server of the folder `web`."""
    (tmp_path / "web").mkdir()
    handler = functools.partial(Quiet, directory=tmp_path / "web")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://me:SECRET@127.0.0.1:{server.server_port}"
        server.shutdown()


def files_with_a_secret(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if b"SECRET" in path.read_bytes()]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "Cannot read https://a:b@host/x.csv?sig=1/2: gone.",
            "Cannot read https://host/x.csv: gone.",
        ),
        ("url='http://host:80/a@b?token'", "url='http://host:80/a@b'"),
        ("s3://KEY:se/cr@et@bucket/x.csv?versionId=1.", "s3://bucket/x.csv."),
        ("https://host/my file.csv?sig=a'b is empty", "https://host/my file.csv is empty"),
        ("https:/token@host/x#key does not exist", "https:/host/x does not exist"),
        ("Is it s3://bucket/part-?.csv, or http://host/x?", None),
        ("a@b:/c?d is a file", None),
    ],
)
def test_an_error_shows_a_url_without_its_secrets(message, shown):
    assert str(trainer.InputError(message)) == (shown or message)


def test_training_stores_and_says_only_the_names_of_its_files(url, tmp_path, monkeypatch):
    rows = [f"u{user},i{(user * step) % 9},{step}" for user in range(30) for step in (1, 2, 4)]
    (tmp_path / "web" / "plays.csv").write_text("\n".join(["user,item,plays", *rows]))
    (tmp_path / "web" / "items.csv").write_text("item,name\ni1,One\ni2,Two\nother,Three\n")
    train = ["train", f"{url}/plays.csv{SIGNED}", "--out", tmp_path / "model", "--dim=2"]
    train += ["--epochs=1", "--prior=1", "--tensorboard", tmp_path / "SECRET" / "logs"]
    train += ["--names", f"{url}/items.csv{SIGNED}", "--features", f"{url}/items.csv{SIGNED}"]

    (tmp_path / "model").mkdir(0o700)
    with monkeypatch.context() as patch:  # so that the run ends in a checkpoint
        patch.setattr("tensorflow.saved_model.save", lambda *_: open("/absent/file"))  # noqa: SIM115
        failed = run(*train)
    assert (tmp_path / "model.checkpoint").stat().st_mode & 0o777 == 0o700  # as the model's is
    assert not files_with_a_secret(tmp_path)

    train[-1] += "&signed=anew"
    assert "SECRET" not in failed.err + lambert(*train, "--resume").err
    assert not files_with_a_secret(tmp_path)
    options = lambert("info", tmp_path / "model", "--json").json()["options"]
    assert options["names"] == options["features"] == "items.csv"
    assert options["tensorboard"] == "logs"

    (new := tmp_path / "new.csv").write_text("user,item,plays\nu1,i8,3\n")
    updated = trainer.update(tmp_path / "model", new, tmp_path / "model")  # needs neither file
    assert updated.columns.names_of(["i1"]) == {"name": ["One"]}


def test_stored_counts_hold_no_url_of_labels_or_periods(url, tmp_path):
    (tmp_path / "web" / "labels.txt").write_text("a\nb\n")
    (tmp_path / "matrix.csv").write_text("1,2\n3,4\n")
    labels = f"{url}/labels.txt{SIGNED}"
    matrix = tmp_path / "matrix.csv", "--input=matrix", "--no-header", "--no-row-names"
    said = lambert("count", *matrix, "--row-labels", labels, "--out", tmp_path / "table").err
    for year in (1990, 2000):
        (tmp_path / "web" / f"{year}.txt").write_text("the king and the queen\n" * 20)
    texts = [f"{url}/{year}.txt{SIGNED}" for year in (1990, 2000)]
    said += lambert("count", *texts, "--periods=files", "--out", tmp_path / "text").err
    assert "SECRET" not in said
    assert not files_with_a_secret(tmp_path)


def test_the_url_in_an_older_manifest_is_not_passed_on(tmp_path):
    shutil.copytree(samples.table_model(), old := tmp_path / "old")
    manifest = json.loads((old / "assets.extra" / "manifest.json").read_text())
    manifest["options"]["warm_start"] = f"https://me:SECRET@host/first{SIGNED}"
    (old / "assets.extra" / "manifest.json").write_text(json.dumps(manifest))
    assert lambert("info", old, "--json").json()["options"]["warm_start"] == "first"
    assert not files_with_a_secret(samples.saved(trainer.load(old)).parent)


@pytest.mark.parametrize("flag", ["--names", "--warm-start", "--tensorboard", "--no-such-flag"])
def test_a_refusal_does_not_repeat_a_secret(url, tmp_path, flag):
    (tmp_path / "plays.csv").write_text("user,item,plays\na,x,1\nb,y,2\n")
    # TensorFlow is given no address, since it would choose for itself where to look.
    place = "nowhere://me:SECRET@bucket" if flag == "--tensorboard" else url
    words = "train", tmp_path / "plays.csv", "--out", tmp_path / "model"
    result = run(*words, flag, f"{place}/absent{SIGNED}")
    assert result.status
    assert "/absent" in result.err
    assert "SECRET" not in result.err


@pytest.mark.parametrize("setup", ["", "logging.basicConfig(format='%(message)s')"])
def test_a_program_gets_each_warning_once_and_redacted(setup):
    warning = "logging.getLogger('trainer.any').warning('See %s.', 'https://host/x?sig=1')"
    program = f"import logging, trainer\n{setup}\n{warning}"
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert said == "See https://host/x.\n"
