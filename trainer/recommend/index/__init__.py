"""An approximate index of a large catalogue, which gives a request its candidates."""
