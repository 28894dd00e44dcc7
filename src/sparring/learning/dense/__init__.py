"""Small dense networks in Numba. They skip each input that is 0, which XLA cannot."""
