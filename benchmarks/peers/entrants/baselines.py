"""Stable-Baselines3 and SBX, which share an interface."""

from importlib import import_module

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import FlattenObservation, TransformObservation, TransformReward
from peer_settings import PLANS, Plan, dqn
from referee import ORDER, SAME, Referee, make_game
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

KIND = ORDER.method.split()[0]
# Of these libraries' methods, only sb3-contrib's PPO takes a mask.
IS_MASKED = (ORDER.game, ORDER.module, KIND) == ("pacman", "stable_baselines3", "PPO")
STOP = 4


class StopAtWalls(gym.ActionWrapper):
    """Pacman refuses an illegal move. For a learner that knows no masks, he stands still."""

    def action(self, action):
        return action if self.unwrapped.action_masks()[action] else STOP


def scaled(seen: np.ndarray) -> np.ndarray:
    return seen / np.float32(255) if ORDER.game == "pacman" else seen


def training_game(reward_scale: float) -> gym.Env:
    env = make_game()
    env = FlattenObservation(env) if len(env.observation_space.shape) > 1 else env
    if ORDER.game == "pacman":  # clipped and scaled as by Sparring: the race is not about that
        env = TransformObservation(env, scaled, gym.spaces.Box(0, 1, env.observation_space.shape))
        env = env if IS_MASKED else StopAtWalls(env)
        return TransformReward(env, lambda reward: 0.02 * min(max(reward, -250), 10))
    return env if reward_scale == 1 else TransformReward(env, lambda reward: reward_scale * reward)


class Follow(BaseCallback):
    referee = Referee()

    def _on_step(self) -> bool:
        self.referee.look(self.num_timesteps, lambda: self._act)
        return True

    def _on_training_end(self) -> None:
        self.referee.look(self.num_timesteps, lambda: self._act, is_last=True)

    def _act(self, seen, masks):
        masked = {"action_masks": masks} if IS_MASKED else {}
        seen = scaled(seen.reshape(len(seen), -1))
        actions = self.model.predict(seen, deterministic=True, **masked)[0]
        return np.where(masks[np.arange(len(masks)), actions], actions, STOP)


def same_work() -> Plan:
    work = SAME.batch, 100_000, SAME.warmup, SAME.every // SAME.games, SAME.updates
    arguments = dqn(1e-3, *work, 0.1, 1e-6, [ORDER.width] * 2, target_update_interval=1000)
    return Plan(10**7, SAME.games, arguments)


def main() -> None:
    plan = same_work() if ORDER.width else PLANS[ORDER.game][ORDER.method]
    library, name = ("sb3_contrib", "MaskablePPO") if IS_MASKED else (ORDER.module, KIND)
    method = getattr(import_module(library), name)
    env = make_vec_env(lambda: training_game(plan.reward_scale), plan.games, ORDER.seed)
    method("MlpPolicy", env, seed=ORDER.seed, **plan.arguments).learn(plan.steps, Follow())


main()
