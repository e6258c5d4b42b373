"""Exports for spaCy and model2vec, loaded as those libraries' users load a model."""

import dataclasses
import importlib
import sys
import unicodedata
import uuid

import fsspec
import numpy as np
import pytest

from tests.trainer import samples
from tests.trainer.command import lambert
from trainer import InputError, load
from trainer.exports import export
from trainer.model.sphere import unit
from trainer.reading.text.tokens import WordRules

pytestmark = pytest.mark.quick

PROSE = WordRules("words", keep_case=False, plain_letters=True, plain_prose=True)
KEYS = [
    *["the", "of", "king", "queen", "s", "t", "don", "don't", "mcdonald's", "iphone", "2024", "i"],
    *["new", "york", "times", "bank", "america", "new york", "new york times", "bank of america"],
    *["i don't", "café", "οδός", "हिन्दी", "istanbul", "москва", "צה״ל"],
    *["中国", "中国人", "人民", "银行", "国人", "的", "กรุงเทพ", "ไป"],
]
# Each text, and the keys that it counts as.
TEXTS = {
    "The King, the QUEEN!": ["the", "king", "the", "queen"],
    "(king)...queen-king/iPhone_2024": ["king", "queen", "king", "iphone", "2024"],
    " king\tqueen\n\nking ": ["king", "queen", "king"],
    "Don't, DON’T go to McDonald's": ["don't", "don't", "mcdonald's"],
    "the king's 'queen' don'ts": ["the", "king", "s", "queen", "don"],
    '"New York", the New York Times.': ["new york", "the", "new york times"],
    "Bank of America: I don’t": ["bank of america", "i don't"],
    "a new yorker": ["new"],
    "renew york, new york timeshare": ["york", "new york"],
    unicodedata.normalize("NFD", "Café οδός"): ["café", "οδός"],
    "ΟΔΌΣ, İstanbul, МОСКВА: हिन्दी। צה״ל": ["οδός", "istanbul", "москва", "हिन्दी", "צה״ל"],
    "中国人的银行。iPhone和人民": ["中国人", "的", "银行", "iphone", "人民"],
    "ไปกรุงเทพ": ["ไป", "กรุงเทพ"],
    "king zzyzx 🙂": ["king"],
    "king " * 600 + "queen " * 600: ["king", "queen"],
    "zzyzx?": [],
    "": [],
}


def model_of(keys, rules):
    """The first key is so frequent that its weight is a thousandth of the last one's."""
    model = samples.text_factors(keys)
    frequencies = np.geomspace(1e6, 1, len(keys))
    rows = dataclasses.replace(model.rows, frequencies=frequencies, word_rules=rules)
    return dataclasses.replace(model, rows=rows)


def expected(model, keys):
    """The direction of the sum of unit vectors with Arora's weights, which `embed` documents."""
    rows = model.rows
    weights = 3e-4 / (3e-4 + rows.frequencies / rows.frequencies.sum())
    positions = [rows.keys.index(key) for key in keys]
    return unit(weights[positions] @ unit(rows.vectors[positions]))


def loaded(folder, format):
    """The libraries take seconds to import, which collecting the tests need not wait for."""
    library = importlib.import_module(format)
    return (library.load if format == "spacy" else library.StaticModel.from_pretrained)(folder)


def encoder(folder, format):
    """What gives a text's unit vector through the library."""
    model = loaded(folder, format)
    return model.encode if format == "model2vec" else lambda text: unit(model(text).vector)


@pytest.fixture(
    scope="module",
    params=[("spacy", "float32"), ("model2vec", "float32"), ("model2vec", "int8")],
    ids="-".join,
)
def exported(request, tmp_path_factory):
    format, dtype = request.param
    folder = tmp_path_factory.mktemp(format)
    export(model_of(KEYS, PROSE), folder, format, dtype=dtype)
    return encoder(folder, format), 1e-5 if dtype == "float32" else 0.01


@pytest.mark.parametrize(
    "text", TEXTS, ids=lambda text: text[:12].encode("ascii", "ignore").decode()
)
def test_a_text_gets_the_weighted_mean_of_its_keys(exported, text):
    encode, tolerance = exported
    vector = expected(model_of(KEYS, PROSE), TEXTS[text])
    np.testing.assert_allclose(encode(text), vector, atol=tolerance)


@pytest.mark.parametrize("format", ["spacy", "model2vec"])
class TestEachLibrary:
    def test_the_command_gives_what_embed_does(self, tmp_path, format):
        path, text = samples.text_model(), "The King don't go to the café: word7."
        lambert("export", path, "--format", format, "--out", tmp_path / "out")
        known = load(path).embed("The King don't the café word7")
        np.testing.assert_allclose(encoder(tmp_path / "out", format)(text), known, atol=1e-6)
        files = [file for file in (tmp_path / "out").rglob("*") if file.is_file()]
        assert len({file.stat().st_mode for file in files}) == 1

    @pytest.mark.parametrize(
        ("rules", "keys"),
        [
            (WordRules("words", keep_case=True), ["Apple", "apple", "c"]),
            (WordRules("whitespace", keep_case=True), ["Apple,", "c++"]),
        ],
    )
    def test_case_and_splitting_follow_training(self, tmp_path, format, rules, keys):
        keys = [*keys, "It's", "Big Apple"]
        model = model_of(list(dict.fromkeys(["Apple", "apple", "c", *keys])), rules)
        export(model, tmp_path, format)
        vector = encoder(tmp_path, format)("Apple, apple. APPLE c++ It's it's Big Apple")
        np.testing.assert_allclose(vector, expected(model, keys), atol=1e-6)

    def test_fewer_words_keep_their_weights(self, tmp_path, format):
        model = model_of(KEYS, PROSE)
        export(model, tmp_path, format, max_vocab=4)
        vector = encoder(tmp_path, format)("the queen of new york")
        np.testing.assert_allclose(vector, expected(model, ["the", "queen", "of"]), atol=1e-6)

    def test_bad_requests_write_nothing(self, tmp_path, format, monkeypatch):
        text = model_of(KEYS, PROSE)
        (tmp_path / "config.json").write_text("mine")
        for model, out, options, message in [
            (samples.table_factors(), "out", {}, "needs a model of text"),
            (text, "out", {"replace_spaces": "_"}, "does not go with"),
            (text, "out", {"dtype": "int4"}, "float32 or int8"),
            (text, "out.zip", {}, "would be a folder"),
            (text, "config.json", {}, "is a file"),
            (text, ".", {}, "holds other things, such as config.json"),
            (text, samples.text_model() / "out", {}, "inside the model"),
        ]:
            with pytest.raises(InputError, match=message):
                export(model, tmp_path / out, format, **options)
        monkeypatch.setitem(sys.modules, format, None)
        with pytest.raises(InputError, match=rf"pip install .*\[{format}\]"):
            export(text, tmp_path / "out", format)
        assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_export_at_a_url_replaces_an_earlier_one_whole(tmp_path):
    model, url = model_of(KEYS, PROSE), f"memory://{uuid.uuid4().hex}/out"
    export(model, url, "spacy")
    export(model, url, "model2vec", dtype="int8")
    fsspec.filesystem("memory").get(url, str(tmp_path / "out"), recursive=True)
    assert not (tmp_path / "out" / "config.cfg").exists()
    assert loaded(tmp_path / "out", "model2vec").embedding.dtype == np.int8


def test_spacy_names_the_keys_and_can_save_the_pipeline_again(tmp_path):
    model = model_of(KEYS, PROSE)
    export(model, tmp_path / "out", "spacy")
    loaded(tmp_path / "out", "spacy").to_disk(tmp_path / "copy")
    pipeline = loaded(tmp_path / "copy", "spacy")
    document = pipeline("The King of  NEW YORK.")
    assert document.text == "The King of  NEW YORK."
    vector = expected(model, ["the", "king", "of", "new york"])
    np.testing.assert_allclose(unit(document.vector), vector, atol=1e-6)
    nearest, _, _ = pipeline.vocab.vectors.most_similar(pipeline("King").vector[None])
    assert pipeline.vocab.strings[nearest[0, 0]] == "king"
