"""Writing a model in the layout that transformers loads."""
