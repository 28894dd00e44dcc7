"""One compiled round against a plain, slow twin: NumPy, one sample and one critic at a time."""

from copy import deepcopy

import jax
import numpy as np
import pytest

from sparring.games.protocol import GameSpec
from sparring.games.spaces import Leaf
from sparring.learning.experience.replay import Replay
from sparring.learning.experience.streams import ReturnRule
from sparring.learning.lanes import Lanes
from sparring.learning.optimiser import fresh_adam
from sparring.methods.bdpi.settings import BDPISettings
from sparring.methods.bdpi.update import RATES, Batch, Critic, Trained, Trainee, compiled_round
from sparring.networks.architecture import Architecture
from sparring.networks.encoders import no_scaling

ACTIONS, GAMMA = 4, 0.9
SPEC = GameSpec((Leaf((), (2,), "float32"),), ACTIONS)
SETTINGS = {
    "critics": 3,
    "q_loops": 3,
    "critic_epochs": 3,
    "actor_epochs": 2,
    "critic_rate": 0.3,
    "actor_rate": 0.2,
    "learning_rate": 0.02,
    "actor_learning_rate": 0.01,
    "batch_size": 12,
    "network": {"hidden": [5], "activation": "tanh", "dueling": False, "layer_norm": False},
}


class SlowNetwork:
    """One tanh layer, with gradients and Adam written out."""

    def __init__(self, named):
        self.arrays = {name: array.astype(float) for name, array in named.items()}
        self.first, self.second, self.steps = dict.fromkeys(named, 0), dict.fromkeys(named, 0), 0

    def hidden(self, state):
        return np.tanh(state @ self.arrays["hidden.0.weight"] + self.arrays["hidden.0.bias"])

    def __call__(self, state):
        return self.hidden(state) @ self.arrays["head.weight"] + self.arrays["head.bias"]

    def descend(self, states, output_gradients, rate):
        gradients = dict.fromkeys(self.arrays, 0)
        for state, outer in zip(states, output_gradients, strict=True):
            hidden = self.hidden(state)
            inner = (self.arrays["head.weight"] @ outer) * (1 - hidden**2)
            parts = [np.outer(state, inner), inner, np.outer(hidden, outer), outer]
            for name, part in zip(self.arrays, parts, strict=True):
                gradients[name] = gradients[name] + part / len(states)
        self.steps += 1
        for name, gradient in gradients.items():
            self.first[name] = 0.9 * self.first[name] + 0.1 * gradient
            self.second[name] = 0.999 * self.second[name] + 0.001 * gradient**2
            spread = np.sqrt(self.second[name] / (1 - 0.999**self.steps))
            self.arrays[name] -= rate * self.first[name] / (1 - 0.9**self.steps) / (spread + 1e-8)


def softmax(ratings, mask):
    odds = np.where(mask, np.exp(ratings - ratings[mask].max()), 0)
    return odds / odds.sum()


def greedy(values, mask):
    return max(np.flatnonzero(mask), key=lambda action: values[action])


def slow_critic(pair, moves, settings):
    for _ in range(settings.q_loops):
        (a, b), targets = pair, []
        for move in moves:
            goal, target = move["reward"], a(move["state"])
            if not move["terminated"]:
                best = greedy(a(move["next"]), move["next_mask"])
                goal += GAMMA * min(a(move["next"])[best], b(move["next"])[best])
            target[move["action"]] += settings.critic_rate.end * (goal - target[move["action"]])
            targets.append(target)
        for _ in range(settings.critic_epochs):
            errors = [m["mask"] * (a(m["state"]) - t) for m, t in zip(moves, targets, strict=True)]
            states = [move["state"] for move in moves]
            a.descend(states, 2 * np.array(errors) / ACTIONS, settings.learning_rate.end)
        pair.reverse()
    return targets


def slow_goal(settings, chances, opinion, action, mask):
    best = greedy(opinion, mask)
    direction = np.eye(ACTIONS)[best]
    if settings.pursuit == "mimic":
        return softmax(opinion / settings.temperature, mask) if settings.temperature else direction
    if settings.pursuit == "reward-inaction" and action != best:
        return chances
    if settings.pursuit == "generalized":
        favoured = [a == best or (mask[a] and opinion[a] > opinion[action]) for a in range(ACTIONS)]
        direction = np.array(favoured) / sum(favoured)
    return (1 - settings.actor_rate.end) * chances + settings.actor_rate.end * direction


def slow_actor(actor, moves, opinions, settings):
    def chances(move):
        return softmax(actor(move["state"]), move["mask"])

    goals = [
        slow_goal(settings, chances(move), opinion, move["action"], move["mask"])
        for move, opinion in zip(moves, opinions, strict=True)
    ]
    for _ in range(settings.actor_epochs):
        gradients = []
        for p, goal in zip(map(chances, moves), goals, strict=True):
            through_softmax = (np.diag(p) - np.outer(p, p)) @ (2 * (p - goal) / ACTIONS)
            gradients.append(p - goal if settings.pursuit == "mimic" else through_softmax)
        actor.descend([m["state"] for m in moves], gradients, settings.actor_learning_rate.end)


def played_at_random(rng):
    """A replay, and the same moves as a plain dict by row."""
    replay, moves, stream = Replay(SPEC, 1, 100), {}, np.zeros(1, np.int64)

    def look():
        return rng.normal(size=2).astype("f"), rng.permutation(ACTIONS) <= rng.integers(ACTIONS)

    for episode in range(10):
        state, mask = look()
        for length in (1, 2, 3):
            (after, next_mask), action = look(), rng.choice(np.flatnonzero(mask))
            (row,) = replay.add(stream, (state[None],), mask[None], np.array([action]))
            moves[row] = {"state": state, "mask": mask, "action": action, "reward": rng.normal()}
            moves[row] |= {"next": after, "next_mask": next_mask}
            moves[row]["terminated"] = length == 3 and episode % 2
            replay.add_rewards(np.array([[moves[row]["reward"]]]))
            state, mask = after, next_mask
        if episode % 2:
            replay.terminate(stream)
        else:
            replay.truncate(stream, (state[None],), mask[None])
    return replay, moves


@pytest.mark.parametrize(
    ("changes", "drawn"),
    [
        ({"pursuit": "reward-penalty"}, [[2, 0, 1]]),
        ({"pursuit": "reward-inaction"}, [[2, 0]]),
        ({"pursuit": "generalized", "q_loops": 2}, [[1, 0, 2], [2, 1, 0]]),
        ({"pursuit": "mimic", "temperature": 0.5}, [[1]]),
        ({"pursuit": "mimic", "temperature": 0}, [[0, 1, 2]]),
        ({"acting": "softmax"}, [[0, 2]]),
    ],
)
def test_a_round_agrees_with_its_slow_twin(changes, drawn):
    rng, drawn = np.random.default_rng(0), np.array(drawn)
    settings = BDPISettings.parse(SETTINGS | changes | {"loops": drawn.size})
    network = Architecture(SPEC, settings.network.suited_to(SPEC), 1)
    weights = rng.normal(size=(7, network.size)).astype("f")
    replay, moves = played_at_random(rng)
    rows = replay.sample(rng, drawn.size * settings.batch_size)
    rule = ReturnRule(GAMMA, np.ones(1), -np.inf, np.inf, 1.0)

    actor, a, b = (Trainee(w, fresh_adam(w)) for w in (weights[0], *np.split(weights[1:], 2)))
    learner, _ = compiled_round(settings, network, (), Lanes.for_jobs(drawn.shape[1]))(
        Trained(actor, Critic(a, b)),
        no_scaling(SPEC),
        drawn,
        Batch(replay.moves(rows), replay.n_step_outcomes(rows, rule, 1), {}),
        np.array([getattr(settings, name).end for name in ("learning_rate", *RATES)], "f"),
        {},
    )

    actor, *others = (SlowNetwork(network.split(own)) for own in deepcopy(weights))
    pairs = [list(pair) for pair in zip(others[:3], others[3:], strict=True)]
    for critic, batch in zip(drawn.ravel(), np.split(rows, drawn.size), strict=True):
        opinions = slow_critic(pairs[critic], [moves[row] for row in batch], settings)
        if settings.has_actor:
            slow_actor(actor, [moves[row] for row in batch], opinions, settings)

    fast = jax.device_get([learner.actor.weights, *(own.weights for own in learner.critics)])
    slow = [actor, *(a for a, _ in pairs), *(b for _, b in pairs)]
    expected = np.stack([network.join(twin.arrays) for twin in slow])
    np.testing.assert_allclose(np.vstack(fast), expected, atol=2e-4)
    assert (abs(expected[0] - weights[0]).max() > 0.01) == settings.has_actor
