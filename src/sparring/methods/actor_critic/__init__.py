"""A2C (Mnih et al. 2016) and PPO (Schulman et al. 2017), over legal actions only."""
