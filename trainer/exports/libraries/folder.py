"""Publishes a library's folder whole, in place of an earlier export and of nothing else."""

from trainer import store
from trainer.exports.libraries import for_model2vec, for_spacy
from trainer.exports.libraries.vocabulary import Vocabulary
from trainer.exports.selection import ExportOptions
from trainer.queries import Model
from trainer.store.destination import check_outside_stored

FORMAT_VERSION = 1


def write_folder(model: Model, options: ExportOptions, format: str, dtype: str, path: str) -> None:
    """Writes a model of text for `spacy` or `model2vec`, at a local path or a URL."""
    if store.kind_of(path) != "export":
        check_outside_stored(path)
    store.check_output(path, "export")
    vocabulary = Vocabulary.of(model, options, format)
    with store.publishing(path, "export") as folder:
        if format == "spacy":
            for_spacy.write(vocabulary, folder)
        else:
            for_model2vec.write(vocabulary, dtype, folder)
        content = {"library": format, "dtype": dtype, "shape": vocabulary.vectors.shape}
        store.write_manifest(folder, "export", FORMAT_VERSION, content)
