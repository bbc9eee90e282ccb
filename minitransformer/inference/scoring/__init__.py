"""Scores of a model on a test set or on given pairs, and whether two scores differ."""
