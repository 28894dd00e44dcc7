"""Everything that chooses moves: policies, bots, people, and wrappers around them."""
