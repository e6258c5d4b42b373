"""Writes the SavedModel, and a model's vectors for other tools."""
