"""Stable-Baselines3's DQN with the RL Baselines3 Zoo's tuned settings.

`versus_sb3.py` runs this file in an environment of its own:

    python sb3_dqn.py train GAME SEED FILE
    python sb3_dqn.py score GAME SEED FILE EPISODES
"""

import sys

import gymnasium as gym
from stable_baselines3 import DQN

TUNED = {
    "CartPole-v1": {
        "steps": 50_000,
        "learning_rate": 2.3e-3,
        "batch_size": 64,
        "buffer_size": 100_000,
        "learning_starts": 1_000,
        "target_update_interval": 10,
        "train_freq": 256,
        "gradient_steps": 128,
        "exploration_fraction": 0.16,
        "exploration_final_eps": 0.04,
    },
    "LunarLander-v3": {
        "steps": 100_000,
        "learning_rate": 6.3e-4,
        "batch_size": 128,
        "buffer_size": 50_000,
        "learning_starts": 0,
        "target_update_interval": 250,
        "train_freq": 4,
        "gradient_steps": 4,
        "exploration_fraction": 0.12,
        "exploration_final_eps": 0.1,
    },
}


def train(game: str, seed: int, file: str) -> None:
    settings = dict(TUNED[game])
    steps = settings.pop("steps")
    network = {"net_arch": [256, 256]}
    model = DQN("MlpPolicy", game, gamma=0.99, policy_kwargs=network, seed=seed, **settings)
    model.learn(steps).save(file)


def mean_return(game: str, seed: int, file: str, episodes: int) -> float:
    model, env, total = DQN.load(file), gym.make(game), 0.0
    for episode in range(episodes):
        observation, _ = env.reset(seed=seed + episode)
        over = False
        while not over:
            action, _ = model.predict(observation, deterministic=True)
            observation, reward, terminated, truncated, _ = env.step(int(action))
            total += float(reward)
            over = terminated or truncated
    return total / episodes


if __name__ == "__main__":
    command, game, seed, file, *rest = sys.argv[1:]
    if command == "train":
        train(game, int(seed), file)
    else:
        print(mean_return(game, int(seed), file, int(rest[0])))
