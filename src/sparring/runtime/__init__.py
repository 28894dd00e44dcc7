"""What all the rest stands on: errors, messages, seeds, processes, devices and caches."""
