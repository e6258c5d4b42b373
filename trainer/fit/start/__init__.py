"""Where the weights begin.

Four things let a text train in few epochs:

- A spectral start. The PMI of the 1,024 most frequent words is decomposed exactly, and every other
  word is placed by its counts with those (Nyström's method).
- Tied sides. Text counts are symmetric, so a context vector is the word's own with some signs
  flipped. That halves the shards, and doubles what each vector learns from. `skipgram`, and any
  `--smoothing` but 1, keep two tables.
- Adagrad with inertia. Its sums start in proportion to a word's filled cells, so that the first
  steps do not undo the start.
- Clipped gradients. No cell's gradient in θ·β exceeds `--clip`, as in Huber's loss, while those of
  biases are left whole. The result is a robust estimate, and not exactly the posterior's mode. A
  very large `--clip` gives that.
"""
