"""No learner can be quicker than this: Python starts, and the game alone makes as many moves."""

import random
import time

from referee import ORDER, finish, make_game

game = make_game()
_, info = game.reset(seed=ORDER.seed)
actions = range(game.action_space.n)
for _ in range(ORDER.bound):
    action = random.choices(actions, info.get("action_mask"))[0]
    *_, terminated, truncated, info = game.step(action)
    if terminated or truncated:
        _, info = game.reset()
finish(seconds=round(time.time() - ORDER.started, 1))
