"""A run's settings: read from a recipe or a command, parsed once, and resolved to suit the game."""
