"""The sample of each word's uses from which senses are learned."""

import numpy as np

from trainer.counting.cells import Array
from trainer.model.side import Side
from trainer.usage.discriminants import find_axes, find_axes_with_grammar
from trainer.usage.sampling import sample_uses
from trainer.usage.senses.mixtures import FEWEST_USES, precision_on
from trainer.usage.senses.splitting import WordUses
from trainer.usage.transcript import Transcript
from trainer.usage.use_vectors import use_vectors

MAX_USES = 1000
"""A more frequent word is judged on a sample of about so many uses."""

# Senses are told apart on few axes, as more only add noise. Their vectors need many.
_MAX_AXES = 60
_MAX_DETAIL_AXES = 200
# A whole corpus may be one line. Without `--document`, a document has at most so many tokens.
_MAX_DOCUMENT_TOKENS = 2000


class Sample:
    """Uses of the frequent words, and the two sets of axes on which they are compared.

    Args:
        has_documents: whether the user has said what the text's documents are.

    Attributes:
        axes, precision: those of the mixtures.
        width: the number of axes of a use's details.
        tried: how many of the words, from the most frequent, have uses here.
    """

    def __init__(self, words: Side, text: Transcript, has_documents: bool) -> None:
        self.words = words
        self.tokens = text.tokens
        dim = words.vectors.shape[1]
        self.axes = find_axes_with_grammar(words, text, min(_MAX_AXES, dim // 2 + 1))
        self.precision = precision_on(self.axes)
        self._contexts = self.axes.contexts(words)
        self._detail_contexts = find_axes(words, text, _MAX_DETAIL_AXES).contexts(words)
        self.width = self._detail_contexts.shape[2]

        # In a small text rarer words are tried too, as the decoder needs more words than axes.
        enough_to_decode = np.median(words.frequencies[: 4 * self.width])
        is_tried = words.frequencies >= min(FEWEST_USES, enough_to_decode)
        self.tried = int(np.flatnonzero(is_tried)[-1]) + 1
        self._uses = sample_uses(text, is_tried * MAX_USES / np.maximum(words.frequencies, 1))
        self._documents = self._uses.documents
        if not has_documents:
            self._documents = self._documents + self._uses.places // _MAX_DOCUMENT_TOKENS

    def of_word(self, word: int) -> tuple[Array, Array]:
        """The `[uses]` places of a word's uses among the `tokens`, and their documents."""
        entries = self._uses.of_word(word)
        return self._uses.places[entries], self._documents[entries]

    def read(self, places: Array, documents: Array) -> WordUses:
        """Those of these uses that have a direction on both sets of axes."""
        points, has_point = use_vectors(self.tokens, places, self._contexts)
        details, has_detail = use_vectors(self.tokens, places[has_point], self._detail_contexts)
        kept = has_point[has_detail]
        beside = self.tokens[places[kept, None] + [-1, 1]]
        adjacent = self._detail_contexts[0, beside]
        adjacent[beside < 0] = 0
        adjacent = adjacent.reshape(-1, 2 * self.width)
        return WordUses(points[has_detail], details, adjacent, documents[kept], places[kept])
