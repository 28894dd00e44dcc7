"""Watching the games of training for what random play could not show, and correcting course."""
