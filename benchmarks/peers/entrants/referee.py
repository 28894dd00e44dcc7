"""Times and tests an entrant from inside its process, in the same way for every library.

`libraries.py` starts each entrant with one JSON argument, and reads one JSON line from it.
"""

import json
import os
import resource
import sys
import time
from types import SimpleNamespace

import gymnasium as gym
import numpy as np

ORDER = SimpleNamespace(**json.loads(sys.argv[1]))
EPISODES, FIRST_FEW = 100, 8
GAMES = {  # the id, the target, and what the first few episodes must reach for the test to go on
    "cartpole": ("CartPole-v1", 475, 400),
    "lunarlander": ("LunarLander-v3", 200, 130),
    "pacman": ("sparring:sparring/Pacman-v0", 0.9, 0.7),
    "breakout": ("minatar:breakout", 10, 6),
}
# For the measure of speed: every library's plain DQN on CartPole, with exactly this work.
SAME = SimpleNamespace(games=16, every=64, updates=16, batch=64, warmup=1024, seconds=6)


def make_game() -> gym.Env:
    name = GAMES[ORDER.game][0]
    if not name.startswith("minatar:"):
        return gym.make(name, **({"radius": 2} if ORDER.game == "pacman" else {}))
    from sparring.games.adapters.arcade.minatar import MinAtarEnv

    return gym.wrappers.TimeLimit(MinAtarEnv(name.partition(":")[2]), 10_000)


def finish(**result) -> None:
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(json.dumps({**result, "megabytes": round(megabytes)}), flush=True)
    os._exit(0)


class Referee:
    def __init__(self) -> None:
        self._off_the_clock = self._next_test = 0.0
        self._seed, self._games, self._first = 10**6, [], None

    def look(self, step: int, player, is_last: bool = False) -> None:
        """Call often. `player()` gives a function from observations and masks to greedy actions."""
        start = time.time()
        if ORDER.width:
            return self._note_speed(step, start)
        seconds = start - ORDER.started - self._off_the_clock
        is_last |= seconds >= ORDER.bound
        if seconds < self._next_test and not is_last:
            return
        _, target, promising = GAMES[ORDER.game]
        act = player()
        score = self._play(act, FIRST_FEW)
        is_met = score >= promising and (score := self._play(act, EPISODES)) >= target
        if is_met or is_last:
            finish(seconds=round(seconds, 1), step=step, score=score, met=bool(is_met))
        self._next_test = max(seconds * 1.06, seconds + 0.5)
        self._off_the_clock += time.time() - start

    def _note_speed(self, step: int, now: float) -> None:
        if step >= 3 * SAME.warmup:  # by now everything is compiled
            first_step, since = self._first = self._first or (step, now)
            if now - since >= SAME.seconds:
                finish(steps_per_second=round((step - first_step) / (now - since)))

    def _play(self, act, episodes: int) -> float:
        """Each test has episodes of its own. Pacman is scored by its wins."""
        self._games += [make_game() for _ in range(episodes - len(self._games))]
        games, self._seed = self._games[:episodes], self._seed + episodes
        seen, infos = zip(*(g.reset(seed=self._seed + i) for i, g in enumerate(games)), strict=True)
        seen, total, playing = np.stack(seen), 0.0, set(range(episodes))
        masks = np.array([i.get("action_mask", [1] * games[0].action_space.n) for i in infos], bool)
        while playing:
            actions = np.asarray(act(seen, masks)).tolist()
            for i in list(playing):
                seen[i], reward, terminated, truncated, info = games[i].step(actions[i])
                total += info.get("win", 0) if ORDER.game == "pacman" else reward
                if terminated or truncated:
                    playing.remove(i)
                else:
                    masks[i] = info.get("action_mask", True)
        return float(total / episodes)
