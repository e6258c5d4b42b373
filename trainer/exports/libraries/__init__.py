"""Folders that another library loads as its own model, to give whole texts a vector."""
