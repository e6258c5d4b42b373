"""Counts the co-occurrences in a corpus, on local threads or on Dask."""
