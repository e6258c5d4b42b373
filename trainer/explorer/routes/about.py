"""What the model is."""

from fastapi import FastAPI

from trainer.explorer.directory import Directory, Entry
from trainer.explorer.routes import Json, Site
from trainer.model.summary import outline

# The most frequent words are the dullest, so the first that the page shows has about this rank.
_EXAMPLE_RANK = 500
_ANALOGY = ("man", "king", "woman")


def add_routes(app: FastAPI, site: Site) -> None:
    """Adds `/api/model`."""
    site.views.append("training")
    site.description.update(_describe(site))

    @site.route(app, "model")
    def describe() -> Json:
        return site.description | {"views": site.views}


def _describe(site: Site) -> Json:
    model = site.model
    examples: Json = {"row": _example(site.rows), "column": _example(site.columns)}
    if model.specification.kind.symmetric and all(word in model for word in _ANALOGY):
        examples["analogy"] = _ANALOGY
    return {
        **model.specification.to_manifest(),
        **outline(model),
        "name": model.path.resolve().name if model.path else "model",
        "examples": examples,
        # The routes of `usage` replace these two.
        "periods": [],
        "has_senses": False,
        "total": float(model.rows.frequencies.sum()),
    }


def _example(directory: Directory) -> Entry:
    """A key to show first."""
    side = directory.side
    rank = min(_EXAMPLE_RANK, len(side) // 3) if side.noun == "word" else 0
    return directory.entry(side.keys[rank])
