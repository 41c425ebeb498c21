"""Learners made of learners: side by side, in chains and in stacks."""
