"""The SavedModel: its graph, and how it is written."""
