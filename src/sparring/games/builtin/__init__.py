"""The games that come with Sparring, one folder each."""
