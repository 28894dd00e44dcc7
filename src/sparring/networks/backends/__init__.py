"""Small dense networks in NumPy and Numba, where a call into XLA would cost more than they do."""
