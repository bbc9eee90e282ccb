"""A model's attention weights: maps.py reads them out, and figure.py and viewer.py show them."""
