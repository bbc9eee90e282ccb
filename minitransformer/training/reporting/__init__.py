"""How a run is going: its counters, validation, metrics file and display."""
