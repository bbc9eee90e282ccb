"""The corpora that have a name, and their download."""
