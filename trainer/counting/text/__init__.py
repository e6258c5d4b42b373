"""Counts the co-occurrences in a corpus, on local threads or on Dask.

The first map turns a piece of text into numbers. The second counts pairs row by row, so that the
sums stay in the cache, and spills them. The reduce merges a range of rows from all spills. Sums are
integers, so they do not depend on how the work was cut. Only the lower triangle is kept. Text that
fits in memory is not spilled: the threads share it, and each counts a range of rows into a shard.

Phrases take three more maps and reduces, one for each length, over the runs whose shorter parts
were frequent. An update turns the stored counts into spills, so that the same reduce adds them to
the new. Stored counts keep the dropped words as further rows of the triangle, so the same
renumbering gives a word its earlier pairs when it becomes a key.

TensorFlow is imported meanwhile. On Linux `lambert train` counts in a child process, so that the
two do not share the GIL: see `trainer.process`. `trainer.train` imports in a thread, leaves its
caller's process as it found it, and starts some seconds later.
"""
