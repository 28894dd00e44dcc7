"""Training many seeds and settings."""
