"""Gumbel AlphaZero: a network that learns from its own searches."""
