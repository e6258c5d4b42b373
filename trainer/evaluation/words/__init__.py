"""Scores vectors on word similarity and analogy benchmarks, without TensorFlow."""
