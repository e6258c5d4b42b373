"""Reads what the columns mean: pairs, lists, matrices, labels, or a sample of numbers.

The ways in are `opening`, `labels`, `numbers` and `cooccur`.
"""
