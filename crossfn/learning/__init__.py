"""Tasks, learners and models, and the ways to compose and judge them."""
