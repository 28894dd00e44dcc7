"""The learning methods. Each is a folder, and a line in `registry.py`."""
