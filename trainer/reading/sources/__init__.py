"""Finds the files of an input, and opens them as bytes or lines, wherever they lie."""
