"""Widens a model's predictions to fit cells that it was not trained on.

A likelihood's shared parameters are learned from training cells, which the factors have already
been fitted to. So its scale comes out too small, and its intervals too narrow. Calibration takes
two `steps`:

1. `shifts` moves those parameters, by the same amount for all cells.
2. Curves then correct them by the size of the prediction. `curve_fitting` keeps the likelihood's
   shape, and `quantiles` replaces it with one that is measured.

`planning` decides which cells this is done on, and `samples` takes them.
`trainer.predict.state` is what is stored.
"""
