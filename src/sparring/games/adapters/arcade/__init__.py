"""The usual pixel benchmarks: MinAtar and Atari."""
