"""What a run leaves and shows: its folder, checkpoints, logs and progress bar."""
