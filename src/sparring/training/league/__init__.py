"""Self-play: who sits at the tables of a game for several players, and who learns from them."""
