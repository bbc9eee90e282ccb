"""Chapter 20: a language model."""
