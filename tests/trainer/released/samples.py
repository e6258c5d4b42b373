"""The commands that made the stored samples, from the files in `inputs/`."""

# `counts/NAME` is from `lambert count ARGUMENTS`.
COUNTS = {
    "text": "inputs/corpus.txt --window 5",
    "table": "inputs/plays.csv",
    "real": "inputs/times.csv --real",
}

# `models/NAME` is from `lambert train ARGUMENTS`.
MODELS = {
    "text": "counts/text --dim 6",
    "text-posterior": "counts/text --dim 4 --posterior --smoothing 0.75 --holdout 0.1",
    "text-cased": "inputs/corpus.txt --dim 4 --model swivel --keep-case --tokenizer whitespace",
    "svd": "counts/text --dim 4 --model svd",
    "table": "counts/table --dim 4 --holdout 0.2",
    "table-posterior": "counts/table --dim 3 --posterior --preset fast",
    "poisson": "counts/table --dim 3 --model poisson --preset fast",
    "negbin": "counts/table --dim 3 --model negbin --preset fast",
    "real": "counts/real --dim 3 --holdout 0.2",
    "real-posterior": "counts/real --dim 3 --posterior --base normal --preset fast",
}

# `checkpoints/NAME` is from `lambert train ARGUMENTS`, stopped by Ctrl-C after its second epoch.
# With a small block size, that is in the middle of the third.
CHECKPOINTS = {
    "text-defaults": "inputs/corpus.txt --dim 4",
    "text-warm-holdout": "counts/text --dim 6 --epochs 5 --block-size 10 --precision float32 "
    "--warm-start models/text --holdout 0.1",
    "text-untied": "counts/text --dim 4 --epochs 5 --block-size 12 --smoothing 0.75",
    "text-sampled": "counts/text --dim 4 --block-size 10 --mode sampled --seed 3",
    "text-glove": "counts/text --dim 4 --model glove --preset fast",
    "table-tuned": "inputs/plays.csv --dim 4",
    "table-posterior": "counts/table --dim 3 --posterior --preset fast --block-size 20",
    "negbin-sampled-holdout": "counts/table --dim 3 --model negbin --preset fast --mode sampled "
    "--holdout 0.2",
    "real-tuned-holdout": "counts/real --dim 3 --holdout 0.2",
}
