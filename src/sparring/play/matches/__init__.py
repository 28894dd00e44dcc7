"""Policies playing games: evaluation and recordings."""
