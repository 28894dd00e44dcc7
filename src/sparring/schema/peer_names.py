"""What Stable-Baselines3's settings are called here, for those who bring them along."""

OURS = {
    "total_timesteps": "steps",
    "n_timesteps": "steps",
    "n_envs": "parallel_games",
    "env": "the first argument, or game.id",
    "env_kwargs": "game.options",
    "policy": "chosen from the observation, and shaped by agent.network",
    "policy_kwargs": "agent.network",
    "net_arch": "agent.network.hidden",
    "activation_fn": "agent.network.activation",
    "features_extractor_class": "agent.network.code",
    "n_stack": "agent.frames",
    "frame_stack": "agent.frames",
    "normalize": "agent.input_scaling and agent.reward_scale, which are on by default",
    "verbose": "the argument quiet of sparring.train",
    "progress_bar": "the argument quiet of sparring.train",
    "tensorboard_log": "log.tensorboard, which writes into the run folder",
    "log_interval": "log.every",
    "eval_freq": "eval.every",
    "n_eval_episodes": "eval.episodes",
    "save_freq": "checkpoint.seconds",
    "deterministic": "the opposite of eval.sample",
    "reset_num_timesteps": "not needed: resume a run with a larger number of steps",
    "buffer_size": "agent.replay_size",
    "learning_starts": "agent.warmup",
    "train_freq": "agent.learn_every, which counts the moves of all games",
    "gradient_steps": "agent.updates",
    "tau": "agent.target_rate",
    "target_update_interval": "agent.target_every, in updates, with agent.target_update=hard",
    "exploration_initial_eps": "agent.epsilon.start",
    "exploration_final_eps": "agent.epsilon.end",
    "exploration_fraction": "agent.epsilon.over",
    "n_epochs": "agent.epochs",
    "clip_range": "agent.clip",
    "ent_coef": "agent.entropy",
    "vf_coef": "agent.value_weight, at twice the value",
    "normalize_advantage": "agent.normalise_advantages",
}

# DQN has settings of these names here too, which mean something else.
OURS_ON_POLICY = {"n_steps": "agent.rollout_steps", "batch_size": "a count, agent.minibatches"}


def translation(name: str, is_on_policy: bool = False) -> str:
    """Return a sentence to follow an error about this setting, or nothing."""
    ours = (OURS_ON_POLICY if is_on_policy else OURS).get(name)
    return f" Stable-Baselines3's {name} is {ours}." if ours else ""
