"""Stable-Baselines3 and SBX, which share an interface, with the RL Baselines3 Zoo's settings."""

from importlib import import_module

from gymnasium.wrappers import FlattenObservation, TransformReward
from referee import ORDER, SAME, Referee, make_game
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env


def dqn(rate, batch, replay, warmup, target_every, every, updates, final, over, width=256) -> dict:
    return {
        "learning_rate": rate,
        "batch_size": batch,
        "buffer_size": replay,
        "learning_starts": warmup,
        "target_update_interval": target_every,
        "train_freq": every,
        "gradient_steps": updates,
        "exploration_final_eps": final,
        "exploration_fraction": over,
        "policy_kwargs": {"net_arch": [width, width]},
    }


def ppo(moves, batch, epochs, gamma, gae_lambda, entropy, **more) -> dict:
    names = "n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "ent_coef"
    return dict(zip(names, (moves, batch, epochs, gamma, gae_lambda, entropy), strict=True)) | more


FALLING = {"learning_rate": lambda left: 1e-3 * left, "clip_range": lambda left: 0.2 * left}
TUNED = {  # steps, games at once, and the rest
    ("cartpole", "DQN"): (50_000, 1, dqn(2.3e-3, 64, 100_000, 1000, 10, 256, 128, 0.04, 0.16)),
    ("lunarlander", "DQN"): (100_000, 1, dqn(6.3e-4, 128, 50_000, 0, 250, 4, 4, 0.1, 0.12)),
    ("cartpole", "PPO"): (100_000, 8, ppo(32, 256, 20, 0.98, 0.8, 0, **FALLING)),
    ("lunarlander", "PPO"): (1_000_000, 16, ppo(1024, 64, 4, 0.999, 0.98, 0.01)),
    # The Zoo has nothing for these two games. These are its Atari settings, with the default MLP.
    ("pacman", "MaskablePPO"): (10**7, 8, ppo(128, 256, 4, 0.99, 0.95, 0.01, learning_rate=2.5e-4)),
    ("breakout", "PPO"): (10**7, 8, ppo(128, 256, 4, 0.99, 0.95, 0.01, learning_rate=2.5e-4)),
}


def with_clipped_rewards(env):
    """Pacman's rewards as Sparring's recipe clips them, so that the race is not about those."""
    return TransformReward(env, lambda reward: 0.02 * min(max(reward, -250), 10))


class Follow(BaseCallback):
    referee = Referee()

    def _on_step(self) -> bool:
        self.referee.look(self.num_timesteps, lambda: self._act)
        return True

    def _on_training_end(self) -> None:
        self.referee.look(self.num_timesteps, lambda: self._act, is_last=True)

    def _act(self, seen, masks):
        masked = {"action_masks": masks} if ORDER.method == "MaskablePPO" else {}
        return self.model.predict(seen.reshape(len(seen), -1), deterministic=True, **masked)[0]


def training_game():
    env = make_game()
    env = FlattenObservation(env) if len(env.observation_space.shape) > 1 else env
    return with_clipped_rewards(env) if ORDER.game == "pacman" else env


def main() -> None:
    steps, games, settings = TUNED[ORDER.game, ORDER.method]
    if ORDER.width:
        steps, games, every = 10**7, SAME.games, SAME.every // SAME.games
        work = SAME.batch, 100_000, SAME.warmup, 1000, every, SAME.updates
        settings = dqn(1e-3, *work, 0.1, 1e-6, ORDER.width)
    library = "sb3_contrib" if ORDER.method == "MaskablePPO" else ORDER.module
    method = getattr(import_module(library), ORDER.method)
    env = make_vec_env(training_game, games, ORDER.seed)
    method("MlpPolicy", env, seed=ORDER.seed, **settings).learn(steps, Follow())


main()
