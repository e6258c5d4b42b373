"""Reads text, tables and matrices as people save them.

Each folder builds on those before it: `sources`, `cells`, `formats`, `text` and `tables`. `table`
holds what was read, and `report` tells the user how.
"""
