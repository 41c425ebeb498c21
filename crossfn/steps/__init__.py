"""Steps that make new variables for the learner after them."""
