"""The foggy maze: the exploration task of GreenWizard2015's deep-maze."""
