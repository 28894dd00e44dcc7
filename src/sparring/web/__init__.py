"""Play in a browser: requests in, and out what one seat may see."""
