"""The settings that Stable-Baselines3 and SBX may race with. `tuning.py` tries them all.

"zoo" is RL Baselines3 Zoo's, tuned for score. It has none for Pacman or MinAtar, so there it is the
Atari PPO setting with a dense network. "ours" copies Sparring's recipe as far as the peers'
arguments go. The others are guesses at fewer and larger updates.
"""

from typing import NamedTuple


class Plan(NamedTuple):
    steps: int
    games: int
    arguments: dict
    reward_scale: float = 1


def falling(start: float):
    return lambda share_left: start * share_left


def dqn(rate, batch, replay, warmup, every, updates, final, over, hidden, **more) -> dict:
    """`every` counts steps of the whole batch of games."""
    return more | {
        "learning_rate": rate,
        "batch_size": batch,
        "buffer_size": replay,
        "learning_starts": warmup,
        "train_freq": every,
        "gradient_steps": updates,
        "exploration_final_eps": final,
        "exploration_fraction": over,
        "policy_kwargs": {"net_arch": hidden},
    }


def soft(rate: float, n_steps: int, gamma: float = 0.99) -> dict:
    return {"tau": rate, "target_update_interval": 1, "n_steps": n_steps, "gamma": gamma}


def ppo(rate, moves, batch, epochs, gamma, gae_lambda, entropy, **more) -> dict:
    names = "learning_rate", "n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "ent_coef"
    values = rate, moves, batch, epochs, gamma, gae_lambda, entropy
    return dict(zip(names, values, strict=True)) | more


WIDE = [256, 256]
ATARI_PPO = Plan(10**7, 8, ppo(2.5e-4, 128, 256, 4, 0.99, 0.95, 0.01))
# fmt: off
PLANS = {
    "cartpole": {
        "PPO zoo": Plan(100_000, 8, ppo(
            falling(1e-3), 32, 256, 20, 0.98, 0.8, 0, clip_range=falling(0.2))),
        "PPO quick": Plan(100_000, 16, ppo(falling(3e-3), 32, 256, 8, 0.98, 0.8, 0)),
        "DQN ours": Plan(40_000, 32, dqn(
            falling(4e-3), 128, 40_000, 1000, 2, 8, 0.3, 0.15, [64, 64], **soft(0.3, 6)), 0.05),
        "DQN zoo": Plan(50_000, 1, dqn(
            2.3e-3, 64, 100_000, 1000, 256, 128, 0.04, 0.16, WIDE, target_update_interval=10)),
    },
    "lunarlander": {
        "DQN ours": Plan(300_000, 32, dqn(
            falling(2e-3), 128, 60_000, 1000, 1, 4, 0.05, 0.05, [64, 64], **soft(0.2, 4)), 0.05),
        "DQN wide": Plan(150_000, 16, dqn(
            falling(1e-3), 128, 50_000, 1000, 1, 4, 0.1, 0.1, WIDE, **soft(0.05, 3))),
        "DQN zoo": Plan(100_000, 1, dqn(
            6.3e-4, 128, 50_000, 0, 4, 4, 0.1, 0.12, WIDE, target_update_interval=250)),
        "PPO quick": Plan(600_000, 32, ppo(falling(3e-3), 64, 512, 6, 0.995, 0.95, 0.01), 0.05),
        "PPO zoo": Plan(1_000_000, 16, ppo(3e-4, 1024, 64, 4, 0.999, 0.98, 0.01)),
    },
    "pacman": {
        "DQN ours": Plan(1_000_000, 128, dqn(
            falling(4e-3), 256, 200_000, 2000, 1, 1, 0.002, 0.03, [96, 64], **soft(0.2, 2, 0.9))),
        "PPO quick": Plan(2_000_000, 128, ppo(falling(3e-3), 16, 512, 3, 0.9, 0.8, 0.005)),
        "PPO zoo": ATARI_PPO,
    },
    "breakout": {
        "DQN ours": Plan(2_000_000, 64, dqn(
            falling(1e-3), 128, 100_000, 2000, 1, 1, 0.01, 0.05, [256, 128], **soft(0.05, 3))),
        "DQN ours, quick": Plan(384_000, 64, dqn(
            falling(3e-3), 128, 100_000, 2000, 1, 3, 0.005, 0.04, [128, 64], **soft(0.2, 3, 0.98))),
        "PPO quick": Plan(3_000_000, 64, ppo(falling(3e-3), 32, 512, 3, 0.99, 0.9, 0.01)),
        "PPO zoo": ATARI_PPO,
    },
}
# fmt: on
