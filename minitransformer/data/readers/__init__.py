"""A user's files of sentence pairs, as they were saved. formats.py chooses the reader."""
