"""A run's settings, and the folder that it writes."""
