"""ViZDoom (Kempka et al. 2016): a user's own scenario, and CRLMaze."""
