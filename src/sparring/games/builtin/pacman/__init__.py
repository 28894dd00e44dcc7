"""Pacman, with the rules of the UC Berkeley CS188 engine (ai.berkeley.edu)."""
