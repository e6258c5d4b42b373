"""What a model is, and how it is stored.

- The score: `encoder` turns keys into factors, `scorer` turns those into μ, and `prior` is the
  prior on the weights. `likelihoods` and `distributions` give a cell's value its probability.
- A trained model: a `factorization` has two of `side`, a `specification`, and any `parts`.
- Queries: `keys` finds keys, `neighbours` and `sphere` compare vectors, `probabilities` gives the
  trained likelihood, and `matching` reads a new table.
- On disk: `format` holds the arrays, `serving` writes the SavedModel, and `summary` describes both.
"""
