"""sb3-contrib's RecurrentPPO until it reaches a score. `memory.py --race` runs it."""

import json
import sys
import time

import gymnasium as gym
import numpy as np
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

STEPS_BETWEEN_EVALUATIONS, EPISODES = 8192, 20
NETWORK = {"net_arch": {"pi": [64], "vf": [64]}, "lstm_hidden_size": 64, "ortho_init": False}
# Our network's size, batches and learning rate. Its own defaults play about 100 moves a second.
SETTINGS = {
    "n_steps": 32,
    "batch_size": 256,
    "n_epochs": 4,
    "learning_rate": 2e-3,
    "ent_coef": 0.01,
}


class WithLastAction(gym.Wrapper):
    """Shows the last move, as Sparring does by itself."""

    def __init__(self, game):
        super().__init__(game)
        self._both = gym.spaces.Tuple([game.observation_space, game.action_space])
        self.observation_space = gym.spaces.flatten_space(self._both)

    def reset(self, **options):
        seen, info = super().reset(**options)
        return gym.spaces.flatten(self._both, (seen, 0)), info

    def step(self, action):
        seen, *rest = super().step(action)
        return gym.spaces.flatten(self._both, (seen, action)), *rest


def main(game, target, seed, started, bound):
    def make():
        if game.startswith("gym:"):
            return WithLastAction(gym.make(game.removeprefix("gym:")))
        from no_velocities import cartpole

        return WithLastAction(cartpole())

    games = VecNormalize(make_vec_env(make, 32, seed))
    tests = VecNormalize(make_vec_env(make, EPISODES, seed + 1000), False, norm_reward=False)
    model, score = (
        RecurrentPPO("MlpLstmPolicy", games, seed=seed, policy_kwargs=NETWORK, **SETTINGS),
        -np.inf,
    )
    while score < target and time.time() - started < bound:
        model.learn(STEPS_BETWEEN_EVALUATIONS, reset_num_timesteps=False)
        tests.obs_rms = games.obs_rms
        score, _ = evaluate_policy(model, tests, EPISODES)
    print(json.dumps({"steps": model.num_timesteps, "score": float(score)}))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
