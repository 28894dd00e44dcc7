"""Networks, and the policies made of them: how they compute, are stored and are exported."""
