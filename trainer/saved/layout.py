"""Where a saved model keeps what is read without TensorFlow."""

FORMAT_VERSION = 1
FOLDER = "assets.extra"

# The manifest's `layout` maps each name to a file in FOLDER. Equal arrays share a file.
#   rows.keys, rows.vectors, rows.factors, rows.biases, rows.frequencies, rows.norms,
#   rows.extras.NAME, the same for columns, and for a table seen.starts and seen.columns.
SIDE_ARRAYS = ("vectors", "factors", "biases", "frequencies")
