"""Deep Q-learning (Mnih et al. 2015), over legal actions only."""
