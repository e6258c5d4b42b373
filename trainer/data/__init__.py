"""From the user's files to `Counts`: a sparse matrix with a vocabulary for each side."""
