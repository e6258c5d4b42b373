"""Search that joins BM25 with the vectors: an index of some texts, and its answers."""
