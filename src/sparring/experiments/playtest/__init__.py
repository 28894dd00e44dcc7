"""Playing a game many times, to tell its author whether it is fair."""
