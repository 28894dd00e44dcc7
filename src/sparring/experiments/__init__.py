"""Many runs: sweeps, clusters and reports."""
