"""7 Wonders, by Antoine Bauza: the first edition's base game."""
