"""Rejax, which trains on its own compiled CartPole. It is tested on Gymnasium's."""

import jax
import numpy as np
import rejax
from referee import ORDER, SAME, Referee

STEPS = 100_000
referee = Referee()


def greedy(weights):
    """In NumPy, since JAX cannot be called from its own callback."""
    hidden, head = weights["params"]["features"], weights["params"]["action_logits"]

    def act(seen, _masks):
        for layer in map(hidden.get, sorted(hidden)):
            seen = np.tanh(seen @ np.asarray(layer["kernel"]) + np.asarray(layer["bias"]))
        return (seen @ np.asarray(head["kernel"]) + np.asarray(head["bias"])).argmax(axis=-1)

    return act


def look(step, weights) -> None:
    referee.look(int(step), lambda: greedy(weights), int(step) >= STEPS)


def follow(_algorithm, state, _key):
    weights = None if ORDER.width else state.actor_ts.params
    jax.debug.callback(look, state.global_step, weights, ordered=True)
    return ()


def main() -> None:
    common = {"env": "CartPole-v1", "eval_freq": 1000, "skip_initial_evaluation": True}
    if ORDER.width:
        algorithm = rejax.DQN.create(
            **common,
            total_timesteps=10**7,
            num_envs=SAME.games,
            num_epochs=SAME.updates * SAME.games // SAME.every,
            batch_size=SAME.batch,
            fill_buffer=SAME.warmup,
            ddqn=False,
            agent_kwargs={"activation": "relu"},
        )
    else:
        algorithm = rejax.PPO.create(
            **common,
            total_timesteps=STEPS,
            num_envs=5,
            num_steps=100,
            num_epochs=5,
            num_minibatches=5,
            learning_rate=7.5e-4,
            ent_coef=0.01,
            agent_kwargs={"activation": "tanh"},
        )
    train = jax.jit(algorithm.replace(eval_callback=follow).train)
    jax.block_until_ready(train(jax.random.PRNGKey(ORDER.seed)))


main()
