"""Losses, metrics and their standard errors."""
