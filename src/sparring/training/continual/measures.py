"""What a matrix of test returns says about forgetting."""

import numpy as np

MEASURES = ("a", "final", "forgetting", "forward_transfer")


def measures(matrix: list[list[float]], untrained: list[float] | None) -> dict[str, float | None]:
    """Sum up `matrix[i][j]`, the return on task j after stage i, or give None until it is full."""
    found: dict[str, float | None] = dict.fromkeys(MEASURES)
    if not untrained or len(matrix) < len(untrained):
        return found
    returns = np.array(matrix)
    found["a"] = float(returns[np.tril_indices(len(returns))].mean())
    found["final"] = float(returns[-1].mean())
    if len(returns) > 1:
        found["forgetting"] = float((returns[:-1].max(axis=0) - returns[-1])[:-1].mean())
        found["forward_transfer"] = float((returns.diagonal(1) - untrained[1:]).mean())
    return found
