"""The training loop, and the run around it: settings, folder, checkpoints and logs."""
