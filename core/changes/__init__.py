"""Text files, hunks, reviews and checkpoints."""
