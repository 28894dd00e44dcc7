"""Playing without learning: policies, players and matches."""
