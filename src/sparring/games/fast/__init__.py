"""Users' own compiled games."""
