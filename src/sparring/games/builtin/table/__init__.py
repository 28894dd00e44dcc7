"""Table: a robot docks on a table, with sparse reward (Steckelmacher et al. 2019)."""
