"""Whole models as files of data, which every later release opens."""
