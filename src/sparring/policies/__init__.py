"""What a trained agent leaves behind: something that acts, saves and loads."""
