"""What every layer needs: errors, settings, files, seeds, threads and caches."""
