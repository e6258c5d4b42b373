"""A local web page for browsing a model."""
