"""What players saw, did and got, kept as one stream for each seat of each game."""
