"""Phrases, and vectors for any text: unseen words, sentences and search."""
