"""Looking ahead: tree search, playouts, and the evaluators of positions."""
