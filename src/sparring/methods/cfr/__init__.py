"""Discounted CFR (Brown and Sandholm 2019): solving a game that fits in a table."""
