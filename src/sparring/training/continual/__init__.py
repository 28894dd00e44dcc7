"""Sequences of tasks: which game is played when, what is kept of each, and what was forgotten."""
