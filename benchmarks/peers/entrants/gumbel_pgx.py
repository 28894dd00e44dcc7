"""Gumbel AlphaZero from mctx and Pgx, for the race at Connect Four.

It is given what the entrant `compiled` has: the same kind of network, as many games at once,
mirrored boards, random openings and Adam's schedule. Its value target is the game's result.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import optax
import pgx

GAMES, BATCH, LONGEST_OPENING = 256, 256, 8
ENV = pgx.make("connect_four")


def new_weights(rng: np.random.Generator, hidden: list[int]) -> list:
    shapes = list(pairwise([84, *hidden, 8]))
    spreads = [(2 / inputs) ** 0.5 * (0.1 if outputs == 8 else 1) for inputs, outputs in shapes]
    return [
        (jnp.float32(rng.normal(0, spread, shape)), jnp.float32(rng.normal(0, spread, shape[1])))
        for shape, spread in zip(shapes, spreads, strict=True)
    ]


def network(weights: list, planes: jax.Array) -> tuple[jax.Array, jax.Array]:
    x, skipping = jnp.float32(planes).reshape(len(planes), -1), 0
    for depth, (matrix, bias) in enumerate(weights[:-1]):
        x = jax.nn.standardize(x @ matrix + bias)
        x = jax.nn.relu(x if depth % 2 else x + skipping)
        skipping = skipping if depth % 2 else x
    outputs = x @ weights[-1][0] + weights[-1][1]
    return outputs[:, :7], jnp.tanh(outputs[:, 7])


def simulate(weights: list, _key: jax.Array, action: jax.Array, state: pgx.State) -> tuple:
    after = jax.vmap(ENV.step)(state, action)
    logits, value = network(weights, after.observation)
    not_done, reward = ~after.terminated, after.rewards[jnp.arange(GAMES), state.current_player]
    logits = jnp.where(after.legal_action_mask, logits, -1e9)
    output = mctx.RecurrentFnOutput(
        reward=reward, discount=-1.0 * not_done, prior_logits=logits, value=value * not_done
    )
    return output, after


@partial(jax.jit, static_argnums=0)
def play(
    simulations: int, weights: list, key: jax.Array, state: pgx.State, is_random: jax.Array
) -> tuple:
    search_key, move_key, start_key = jax.random.split(key, 3)
    logits, value = network(weights, state.observation)
    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
    found = mctx.gumbel_muzero_policy(
        weights, search_key, root, simulate, simulations, invalid_actions=~state.legal_action_mask
    )
    any_move = jax.random.categorical(move_key, jnp.log(state.legal_action_mask))
    after = jax.vmap(ENV.step)(state, jnp.where(is_random, any_move, found.action))
    reward, over = after.rewards[jnp.arange(GAMES), state.current_player], after.terminated
    fresh = jax.vmap(ENV.init)(jax.random.split(start_key, GAMES))
    next_state = jax.vmap(lambda o, *pair: jax.tree.map(partial(jnp.where, o), *pair))
    return next_state(over, fresh, after), found.action_weights, reward, over


def loss(weights: list, planes: jax.Array, policy: jax.Array, result: jax.Array) -> jax.Array:
    logits, value = network(weights, planes)
    return (optax.softmax_cross_entropy(logits, policy) + (value - result) ** 2).mean()


def snapshots(
    seed: int, steps: int, hidden: list[int], simulations: int, uses: int, rate: float
) -> Iterator[tuple]:
    """Train, and after each move of the batch yield the steps and a function for the logits."""
    rng, key = np.random.default_rng(seed), jax.random.key(seed)
    rates = optax.cosine_decay_schedule(rate, steps * uses // BATCH, 0.02)
    adam = optax.chain(optax.clip_by_global_norm(5), optax.adamw(rates, weight_decay=0.02))

    @jax.jit
    def learn(trained: tuple, batches: tuple) -> tuple:
        def update(trained: tuple, batch: tuple) -> tuple:
            change, moments = adam.update(jax.grad(loss)(trained[0], *batch), *trained[::-1])
            return (optax.apply_updates(trained[0], change), moments), None

        return jax.lax.scan(update, trained, batches)[0]

    logits_of = jax.jit(lambda weights, planes: network(weights, planes)[0])
    trained = (weights := new_weights(rng, hidden)), adam.init(weights)
    state = jax.jit(jax.vmap(ENV.init))(jax.random.split(key, GAMES))
    seen, policies = np.zeros((steps, 6, 7, 2), bool), np.zeros((steps, 7), np.float32)
    results, stored = np.zeros(steps, np.float32), 0
    trails, opening = [[] for _ in range(GAMES)], rng.integers(LONGEST_OPENING + 1, size=GAMES)
    for step in range(GAMES, steps + 1, GAMES):
        planes, is_random = np.asarray(state.observation), opening > list(map(len, trails))
        state, *outcome = play(
            simulations, trained[0], jax.random.fold_in(key, step), state, is_random
        )
        policy, reward, over = map(np.asarray, outcome)
        for game, trail in enumerate(trails):
            trail.append((planes[game], policy[game]))
        for game in np.flatnonzero(over):
            rows = slice(stored, stored := stored + len(trails[game]))
            seen[rows], policies[rows] = zip(*trails[game], strict=True)
            results[rows] = reward[game] * (-1) ** np.arange(len(trails[game]))[::-1]
            trails[game], opening[game] = [], rng.integers(LONGEST_OPENING + 1)
        if stored:
            rows = rng.integers(max(stored - steps * 3 // 10, 0), stored, (uses, BATCH))
            boards, targets = seen[rows], policies[rows]
            boards[:, ::2], targets[:, ::2] = boards[:, ::2, :, ::-1], targets[:, ::2, ::-1]
            trained = learn(trained, (boards, targets, results[rows]))
        yield step, partial(logits_of, trained[0])
