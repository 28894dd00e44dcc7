"""Users' own code: finding it, importing it, and noticing when it changes or hangs."""
