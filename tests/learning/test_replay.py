from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from helpers import ints

from sparring import SparringError
from sparring.games.protocol import GameSpec
from sparring.games.spaces import Leaf
from sparring.learning.experience.replay import Replay
from sparring.learning.experience.streams import ReturnRule

SPEC = GameSpec((Leaf((), (), "int32"),), actions=3, reward_components=("gold", "glory"))
RULE = ReturnRule(gamma=0.9, weights=np.array([1.0, 2.0]), low=-1.5, high=2.0, scale=0.5)


def mask_of(number):
    return np.array([number % 2, number % 3, 1], bool)


@dataclass
class Episode:
    """The slow twin: a plain list. Each observation is its own row number."""

    observations: list = field(default_factory=list)
    rewards: list = field(default_factory=list)
    ending: str = ""

    def frames(self, t, count):
        return [self.observations[max(t - back, 0)] for back in reversed(range(count))]

    def outcome(self, t, n):
        known_steps = len(self.observations) - (self.ending != "terminated")
        end = min(t + n, known_steps)
        learnt = [np.clip(r @ RULE.weights, RULE.low, RULE.high) * RULE.scale for r in self.rewards]
        reward = sum(RULE.gamma**k * r for k, r in enumerate(learnt[t:end]))
        return reward, (RULE.gamma ** (end - t) if end < len(self.observations) else 0), end


def play(replay, rng, moves, places, current):
    """Streams take turns unevenly, and rewards reach them between their moves."""

    def show(stream):
        number, episode = len(places), current[stream]
        places.append((episode, len(episode.observations)))
        episode.observations.append(number)
        return ints(stream), (ints(number),), mask_of(number)[None]

    for _ in range(moves):
        stream = rng.choice(3, p=[0.6, 0.38, 0.02])
        replay.add(*show(stream), ints((len(places) - 1) % 3))
        current[stream].rewards.append(np.zeros(2))
        rewards = rng.normal(size=(3, 2)) * (rng.random((3, 1)) < 0.5)
        replay.add_rewards(rewards)
        for episode, reward in zip(current, rewards, strict=True):
            if episode.rewards:
                episode.rewards[-1] += reward
        if rng.random() < 0.2:
            stream = stream if rng.random() < 0.7 else rng.integers(3)  # also on another's move
            current[stream].ending = rng.choice(["terminated", "truncated"])
            if current[stream].ending == "terminated":
                replay.terminate(ints(stream))
            else:
                replay.truncate(*show(stream))
            current[stream] = Episode()


def check_outcome(outcomes, i, episode, t, n, frames):
    reward, discount, end = episode.outcome(t, n)
    assert outcomes.reward[i] == pytest.approx(reward, abs=1e-5)
    assert outcomes.discount[i] == pytest.approx(discount)
    if discount:
        assert outcomes.observation[0][i].tolist() == episode.frames(end, frames)
        assert (outcomes.mask[i] == mask_of(episode.observations[end])).all()


@pytest.mark.long
@pytest.mark.parametrize(("frames", "n"), [(1, 1), (1, 4), (3, 1), (4, 3)])
def test_every_sample_equals_the_slow_twins(frames, n):
    rng, capacity = np.random.default_rng(frames + n), 37
    replay = Replay(SPEC, 3, capacity, frames, episode_rule=RULE)
    places, current = [], [Episode() for _ in range(3)]
    for _ in range(60):
        play(replay, rng, 9, places, current)
        oldest = max(len(places) - capacity, 0)
        whole = {
            row
            for row, (episode, t) in enumerate(places)
            if episode.frames(t, frames)[0] >= oldest and episode.outcome(t, 1)[2] > t
        }
        assert set(replay.sample(rng, 2000).tolist()) == whole
        ended = replay.sample(rng, 2000, ended=True)
        assert set([] if ended is None else ended) == {r for r in whole if places[r][0].ending}

        rows = ints(*whole)
        moves, outcomes = replay.moves(rows), replay.n_step_outcomes(rows, RULE, n)
        to_the_end = replay.episode_outcomes(rows)
        for i, row in enumerate(rows):
            episode, t = places[row]
            assert moves.observation[0][i].tolist() == episode.frames(t, frames)
            assert moves.action[i] == row % 3 and (moves.mask[i] == mask_of(row)).all()
            check_outcome(outcomes, i, episode, t, n, frames)
            assert to_the_end.known[i] == bool(episode.ending)
            if episode.ending:
                check_outcome(to_the_end, i, episode, t, 10**6, frames)

        saved, replay = replay.state(), Replay(SPEC, 3, capacity, frames, episode_rule=RULE)
        replay.restore(saved)


def test_sampling_is_uniform():
    rng, replay = np.random.default_rng(0), Replay(SPEC, 3, 50)
    assert replay.sample(rng, 1) is None
    play(replay, rng, 200, [], [Episode() for _ in range(3)])
    counts = np.array(list(Counter(replay.sample(rng, 200_000).tolist()).values()))
    assert abs(counts / counts.mean() - 1).max() < 0.06


def test_an_agents_column_is_saved_with_the_rows():
    replay, twin = (Replay(SPEC, 1, 4, columns={"label": np.dtype(("f4", 3))}) for _ in range(2))
    slots = replay.add(ints(0), (ints(0),), mask_of(0)[None], ints(2))
    replay.columns["label"][slots] = 1, 2, 3
    twin.restore(replay.state())
    assert twin.columns["label"][slots].tolist() == [[1, 2, 3]]


def test_a_replay_larger_than_memory_is_refused_with_both_sizes():
    with pytest.raises(SparringError, match=r"needs 35,000.0 GB .* [\d.,]+ GB is available"):
        Replay(SPEC, 1, 10**12)


def test_a_seat_with_no_known_legal_move_is_cut_at_its_own_last_row():
    replay = Replay(replace(SPEC, seats=2), 2, 16, episode_rule=RULE)
    for number in (0, 2):
        seen = ints(number, number + 1)
        replay.add(ints(0, 1), (seen,), np.stack([*map(mask_of, seen)]), ints(2, 2))
        replay.add_rewards(np.array([[1.0, 0], [1, 0]]))
    replay.truncate(ints(0, 1), (ints(4, 5),), np.stack([mask_of(4), np.zeros(3, bool)]))

    assert set(replay.sample(np.random.default_rng(0), 100)) == {0, 1, 2}
    first = ints(0, 1)
    for outcomes in (replay.n_step_outcomes(first, RULE, 5), replay.episode_outcomes(first)):
        assert outcomes.observation[0].ravel().tolist() == [4, 3]
        assert outcomes.mask.tolist() == [mask_of(4).tolist(), mask_of(3).tolist()]
        assert outcomes.reward.tolist() == pytest.approx([0.5 + 0.9 * 0.5, 0.5])
        assert outcomes.discount.tolist() == pytest.approx([0.81, 0.9])
