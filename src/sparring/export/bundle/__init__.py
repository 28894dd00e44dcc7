"""A policy as a folder that plays by itself, in a program that has neither Sparring nor JAX."""
