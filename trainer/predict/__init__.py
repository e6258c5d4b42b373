"""The predictive distributions of cells.

`predictions` answers by key, from the distributions of `predictive`. `metrics`, `coverage` and
`goal` judge those on unseen cells, and `calibration` corrects them.
"""
