"""Opening a run: from a request to resolved settings, built parts and restored state."""
