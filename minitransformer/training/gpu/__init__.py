"""The training step on a GPU."""
