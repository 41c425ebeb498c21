"""Rows, folds and the combinator. Nothing here knows about learning."""
