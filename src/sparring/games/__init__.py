"""The game protocol, the built-in games, and adapters for outside games."""
