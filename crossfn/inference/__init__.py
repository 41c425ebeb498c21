"""What out-of-fold predictions say about a learner."""
