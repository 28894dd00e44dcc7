"""One tree search, over many games at once."""
