"""A whole method in one folder: one-step Q-learning that explores by softmax."""
