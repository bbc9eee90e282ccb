"""What makes a Module robust to its user's habits. There is no mathematics here."""
