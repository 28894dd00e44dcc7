"""Games in plain Python: classes that import nothing from Sparring, and number nothing."""
