"""Small dense networks in Numba, where they run several times faster than in XLA."""
