"""Actions with several parts: numbered through if they are few, and otherwise chosen in turn."""

import numpy as np
import pytest
from gymnasium import spaces
from helpers import assert_same_run, last_policy, stop_at, train, train_actor_critic, train_bdpi
from pettingzoo import ParallelEnv
from probes import Lock, LongLock

import sparring
from sparring.export.to_onnx.runtime import session_for
from sparring.games.compound import compound_of

NESTED = spaces.Dict(
    turn=spaces.Discrete(3, start=-1),
    hands=spaces.Tuple(
        [spaces.MultiBinary(2), spaces.MultiDiscrete([2, 3], np.int32, start=[5, 0])]
    ),
)


class Duet(ParallelEnv):
    metadata, possible_agents = {}, ["a", "b"]

    def observation_space(self, agent):
        return spaces.Discrete(1)

    def action_space(self, agent):
        return spaces.MultiDiscrete([2, 3])

    def reset(self, seed=None, options=None):
        self.agents = self.possible_agents[:]
        return dict.fromkeys("ab", 0), {a: {"action_mask": ([1, 1], [1, 0, 1])} for a in "ab"}

    def step(self, actions):
        assert all(move[1] != 1 for move in actions.values())
        self.agents, paid = [], sum(move.tolist() == [0, 2] for move in actions.values())
        return *(dict.fromkeys("ab", x) for x in (0, paid, True, False)), {}


def test_each_number_is_another_member_of_the_space():
    compound = compound_of(NESTED)
    moves = [compound.own_form(compound.parts_of(n)) for n in range(compound.actions)]
    assert compound.actions == 72 and all(move in NESTED for move in moves)
    assert list(map(compound.number_of, moves)) == list(range(72))


def test_masks_come_joined_nested_or_whole():
    compound, whole = compound_of(spaces.MultiDiscrete([2, 3])), [0, 0, 0, 1, 0, 1]
    for given in ([0, 1, 1, 0, 1], (np.array([0, 1]), np.array([1, 0, 1])), whole):
        assert compound.masks(given)[0].tolist() == whole
    for wrong in ([1, 1], [0, 1, 1, 0, 2], ([1, 1],), 1):
        with pytest.raises(sparring.SparringError, match="joined end to end"):
            compound.masks(wrong)


def test_a_nested_mask_allows_what_gymnasium_samples():
    def bits(*values):
        return np.array(values, np.int8)

    mask = {"turn": bits(1, 0, 1), "hands": (bits(1, 2), (bits(0, 1), bits(1, 1, 0)))}
    compound = compound_of(NESTED)
    NESTED.seed(0)
    sampled = {compound.number_of(NESTED.sample(mask)) for _ in range(200)}
    assert set(np.flatnonzero(compound.masks(mask)[0])) == sampled and len(sampled) == 8


@pytest.mark.long
@pytest.mark.parametrize(
    ("trainer", "game"),
    [(train_bdpi, Lock), (train_actor_critic, Lock), (train_actor_critic, LongLock)],
)
def test_every_dial_is_learnt(trainer, game):
    env = game()
    dials, mask = len(env.action_space), env.action_masks()
    policy = last_policy(trainer(game, "run", steps=1600 * dials))
    assert policy.act(1, mask) in env.action_space
    assert policy.act([0, 1], [mask, mask]).tolist() == [[1] * dials, [2] * dials]


@pytest.mark.long
def test_the_parts_of_one_move_share_one_discount():
    run = train(LongLock, "run", steps=8000, agent={"gamma": 0.5})
    # A try pays 1 at its fifth part. So the two tries are worth 0.5 ** (4 / 5) times 1.5 and 1.
    value = last_policy(run).state_value(0, LongLock().action_masks())
    assert value == pytest.approx(0.5**0.8 * 1.25, abs=0.1)


@pytest.mark.long
def test_it_resumes_exactly_between_two_parts():
    settings = {"agent": {"frames": 2}, "game": {"time_limit": 1}}
    train_actor_critic(LongLock, "unbroken", **settings)
    assert train_actor_critic(LongLock, "run", callback=stop_at(208), **settings).step % 20
    train_actor_critic(LongLock, "run", **settings)
    assert_same_run("run", "unbroken")


@pytest.mark.long
def test_an_exported_file_makes_the_same_move_a_part_at_a_time():
    run = train_actor_critic(LongLock, "run", steps=64, agent={"mixes": False})
    policy, mask = run.policy(), LongLock().action_masks()
    session = session_for(sparring.export(policy, "lock.onnx").read_bytes())
    assert session.get_modelmeta().custom_metadata_map["parts_in_turn"] == "6,6,6,6,6"
    chosen = np.zeros((1, 5), "f")
    for part in range(5):
        seen = {"observation.observation": np.ones(1, "f"), "observation.chosen": chosen}
        chosen[0, part] = session.run(["action"], seen | {"mask": mask[None, :6]})[0][0] + 1
    assert chosen[0].tolist() == policy.act(1, mask).tolist()  # the dials count from 1


@pytest.mark.long
def test_an_override_speaks_the_games_own_actions():
    def careful(observation, mask, action):
        return [observation + 1, action[1]]

    log = train_actor_critic(Lock, "run", override=careful, steps=64).curve("train/return")
    assert log[1].min() >= 1


@pytest.mark.long
def test_several_players_have_them_too():
    run = train_actor_critic(Duet, "run", steps=2000)
    assert last_policy(run).act(0, ([1, 1], [1, 0, 1])).tolist() == [0, 2]
