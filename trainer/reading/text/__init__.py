"""Reads prose, as a stream of pieces (`streaming`) or text by text (`texts`)."""
