"""Readers of text, tables and matrices."""
