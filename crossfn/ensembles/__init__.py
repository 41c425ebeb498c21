"""Ways to combine models."""
