"""Chapter 16: inside the heads."""
