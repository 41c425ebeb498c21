"""Other people's estimators and functions, as learners."""
