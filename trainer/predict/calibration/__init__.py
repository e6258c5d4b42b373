"""Fits a model's predictions to cells that it was not trained on.

A likelihood's shared parameters are learned from training cells, which the factors have already
been fitted to. So its scale comes out too small, and its intervals too narrow. Calibration takes
these `steps`:

1. `shifts` moves those parameters, by the same amount for all cells.
2. Curves then correct them by the size of the prediction, and in a table by the cells that the row
   and the column have. `curve_fitting` keeps the likelihood's shape, and `quantiles` replaces it
   with one that is measured.
3. `widths` moves a table's scale until its intervals hold for keys with any number of cells.

`planning` decides which cells this is done on. `samples` takes a text's, and `folds` a table's, to
which `thinning` adds keys with few cells. `transfer` carries the result to the final model, and
`trainer.predict.state` is what is stored.
"""
