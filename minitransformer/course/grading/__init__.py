"""Marking a class. In reading order: submissions, scheme, marking, gradebook, gradescope."""
