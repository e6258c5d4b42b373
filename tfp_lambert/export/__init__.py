"""Fits as SavedModels over the raw columns: their inputs, their graphs, and the one loader."""
