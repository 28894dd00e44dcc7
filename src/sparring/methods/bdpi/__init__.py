"""Bootstrapped Dual Policy Iteration (Steckelmacher, Plisnier, Roijers and Nowé 2019)."""
