"""Gymnasium environments behind the game protocol, in this process or in workers."""
