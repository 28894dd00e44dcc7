"""Opening any game that is not built in, and stepping it in batches."""
