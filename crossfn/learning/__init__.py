"""Learners, the models that they fit, and the cache of fits."""
