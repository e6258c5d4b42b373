"""What a trained model answers: neighbours, rankings, predictions and new rows."""
