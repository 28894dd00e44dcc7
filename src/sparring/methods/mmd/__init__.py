"""Magnetic mirror descent (Sokota et al. 2023): self-play that settles on a mixed strategy."""
