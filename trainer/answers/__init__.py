"""What a trained model says about cells: predictions, recommendations, and how good they are.

Only `recommendations` and `ranking` work without TensorFlow, so nothing is imported here.
"""
