"""What watches a run between its steps: evaluation, the best policy, logs and the display."""
