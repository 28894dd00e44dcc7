"""What settings are declared with, and the tables that they are read from."""
