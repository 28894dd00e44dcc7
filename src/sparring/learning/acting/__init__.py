"""Compiled code for choosing moves, where a call into JAX would cost more than its work."""
