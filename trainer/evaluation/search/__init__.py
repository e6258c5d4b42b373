"""Scores search against judgements of relevance."""
