"""Five Rooms: a grid with narrow doors and one far goal (Steckelmacher et al. 2019)."""
