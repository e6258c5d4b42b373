"""Fits a Lambert W distribution to a column of a table, and draws it."""
