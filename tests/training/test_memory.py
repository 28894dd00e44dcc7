"""Recurrent networks: their maths, what they learn, and all that has to carry their state."""

import random
import runpy
from functools import partial

import board_games
import jax
import jax.numpy as jnp
import numpy as np
import probes
import pytest
from gymnasium import spaces
from helpers import assert_same_run, last_policy, stop_at, train_actor_critic
from lone_learners import untrained_for
from plain_games import FairHighCard

import sparring
from sparring.config.request import request_for
from sparring.export.to_onnx.runtime import session_for
from sparring.games.catalog import game_settings
from sparring.learning import policy_gradient
from sparring.methods.actor_critic import update
from sparring.methods.actor_critic.learner import ActorCritic
from sparring.networks.layers import Dense
from sparring.networks.recurrent import Recall, Recurrent
from sparring.play.levels import SearchBudget
from sparring.play.matches.evaluation import play_episodes
from sparring.play.matches.seating import Seating
from sparring.play.players.appraiser import Appraiser
from sparring.play.players.policy import PolicyPlayer
from sparring.play.players.wrappers import Overridden

pytestmark = pytest.mark.xdist_group("memory")

GRU = {"agent.network": {"memory": "gru", "memory_size": 8}}
WALK = {"game.time_limit": 5, **GRU}


def floats(*values):
    return np.array(values, np.float32)


def test_a_gru_step_worked_on_paper():
    # hold = sigmoid(ln 3) = 3/4, reset = 1/2, new = tanh(1 + 1/2 * 4 * 1/2) = tanh 2.
    from_input = Dense(floats([0, 0, 1]), floats(np.log(3), 0, 0), None)
    layer = Recurrent(from_input, Dense(floats([0, 0, 4]), None, None))
    state = layer(floats([1]), Recall(floats([0.5]), None))
    assert state.item() == pytest.approx(0.75 * 0.5 + 0.25 * np.tanh(2))


def test_a_stretch_carries_its_state_until_an_episode_starts():
    # Each step goes halfway to the sign of x.
    layer = Recurrent(Dense(floats([0, 0, 100]), None, None), Dense(floats([0, 0, 0]), None, None))
    follows = np.array([[False], [True], [False], [True]])
    stored = floats([0.5], [9], [0], [9])
    states = layer(floats([1], [1], [-1], [1]), Recall(stored, None, follows))
    assert states.ravel().tolist() == pytest.approx([0.75, 0.875, -0.5, 0.25])


def mirrored(observation, mask, action):
    return int(np.flatnonzero(mask)[-1]) if observation[0] > 0 else None


@pytest.mark.long
@pytest.mark.parametrize(
    ("game", "settings"),
    [
        (probes.Drift, WALK | {"override": mirrored, "agent.frames": 2}),
        (board_games.Race, GRU | {"agent.rollout_steps": 2}),
    ],
)
def test_with_unchanged_weights_learning_gives_each_move_its_old_probability(
    game, settings, monkeypatch
):
    changes = []

    def check(learner, now, rollout):
        rows = learner._minibatches(rollout.reward.size)[0]
        changes.append(compared(learner, jax.tree.map(np.copy, rollout), rows))

    @partial(jax.jit, static_argnums=0)
    def compared(learner, rollout, rows):
        whole = update.batch_of(learner.settings, rollout, np.zeros(rollout.reward.shape[1], "f"))
        batch = update.minibatch_of(whole, rows, rollout.not_done)
        *seen, states, follows = batch.moves.observation
        # Spoilt where they should not be read, so that only a carried state can be right.
        states = jnp.where(jnp.outer(follows, np.arange(states.shape[1]) < 8), 7, states)
        logits = learner.network(learner.trained.weights, learner.scaling, (*seen, states, follows))
        now = policy_gradient.log_prob(logits, batch.moves.mask, batch.moves.action)
        return abs(now - batch.log_prob).max(), follows.any()

    monkeypatch.setattr(ActorCritic, "after_update", check)
    settings = {"agent.learning_rate": 0, "agent.minibatches": 1, "steps": 160, **settings}
    train_actor_critic(game, "run", **settings)
    largest, has_followed = np.max(changes, axis=0)
    assert len(changes) > 2 and largest < 1e-5 and has_followed


@pytest.fixture(scope="module")
def recaller(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recall")
    settings = {"steps": 6000, "eval.episodes": 8, "log.curve": False, **GRU}
    return sparring.train(probes.Recall, folder, quiet=True, **settings)


def answers(act, policy):
    """Return the reward after each cue."""
    game, rewards = probes.Recall(), {}
    for seed in range(8):
        policy.reset()
        cue, _ = seen, is_over = game.reset(seed=seed)[0], False
        while not is_over:
            seen, rewards[str(cue)], is_over, *_ = game.step(act(seen))
    return list(rewards.values())


@pytest.mark.long
def test_memory_alone_selects_ppo_which_learns_to_recall(recaller):
    assert recaller.settings["agent"]["kind"] == "ppo"
    policy = recaller.policy()
    assert policy.remembers and answers(policy.act, policy) == [1, 1]
    assert sparring.evaluate(policy, game=probes.Recall, episodes=20)["return"]["mean"] == 1


@pytest.mark.long
def test_a_batch_has_a_memory_for_each_game(recaller):
    policy, alone = recaller.policy(), recaller.policy()
    cues = np.array([1, 2, 1])
    policy.act(cues)
    policy.reset([2])
    blank = alone.act(0)
    assert policy.act(0 * cues).tolist() == [0, 1, blank]


@pytest.mark.long
def test_the_members_of_an_ensemble_each_keep_their_own(recaller):
    plain = train_actor_critic(probes.Recall, "plain", steps=32, **{"agent.frames": 2})
    other = train_actor_critic(probes.Recall, "other", steps=32, **GRU)
    members = [run.policy() for run in (other, plain, recaller)]
    joined = sparring.ensemble(members, "mean")
    expected = np.mean([member.probabilities(2) for member in members], axis=0)
    assert joined.probabilities(2) == pytest.approx(expected, abs=1e-6)
    move = joined.act(2)
    for member in members:
        member.act(2, np.arange(2) == move)
    expected = np.mean([member.probabilities(0) for member in members], axis=0)
    assert joined.probabilities(0) == pytest.approx(expected, abs=1e-6)


def test_its_export_takes_and_gives_the_state_in_plain_operators(recaller):
    import onnx

    file = sparring.export(recaller.folder, "policy.onnx")
    assert not {"GRU", "Loop", "Scan"} & {node.op_type for node in onnx.load(file).graph.node}

    class Engine:
        session = session_for(file.read_bytes())

        def reset(self):
            self.recalled = {"last_action": floats(-1), "memory": np.zeros((1, 8 + 2), "f")}

        def act(self, seen):
            feed = {"observation": floats(seen), "mask": np.ones((1, 2), bool), **self.recalled}
            action, memory = self.session.run(["action", "next_memory"], feed)
            self.recalled = {"last_action": action.astype("f"), "memory": memory}
            return int(action[0])

    engine = Engine()
    assert answers(engine.act, engine) == [1, 1]


@pytest.mark.long
def test_it_teaches_with_what_it_remembers(recaller):
    settings = {"steps": 1600, "agent.frames": 2, "teacher": recaller.folder}
    student = train_actor_critic(probes.Recall, "run", **settings, **{"agent.reward_scale": 1e-9})
    policy = last_policy(student)
    assert answers(policy.act, policy) == [1, 1]


def test_a_stopped_run_ends_as_one_that_never_was():
    run = partial(train_actor_critic, probes.Drift, **WALK, **{"log.every": 4}, steps=200)
    for step in (44, 100, 132):
        run("broken", callback=stop_at(step))
    assert_same_run(run("broken"), run("unbroken"))


@pytest.fixture(scope="module")
def card_player():
    with game_settings({"id": FairHighCard}).open(1) as games:
        return untrained_for(games, spread=0.5, memory="gru")


@pytest.mark.long
def test_the_bundle_and_the_policy_remember_alike_for_each_seat(card_player):
    sparring.export(card_player, "bundle", bundle=True)
    opponent = runpy.run_path("bundle/opponent.py")["Opponent"]()
    for seed in range(6):
        game = FairHighCard(random.Random(seed))
        opponent.reset(), card_player.reset()
        while game.scores() is None:
            move = card_player.choose(game, seed=seed)
            position = opponent.read(game)
            only = position.moves.index(move)
            game.legal_moves, own = partial(list, [position.moves[only]]), game.legal_moves
            opponent.choose(game)
            game.legal_moves = own
            kept = card_player._memory_by_seat.arrays()[-1][game.player]
            assert opponent.recalled[game.player]["memory"][0] == pytest.approx(kept, abs=1e-5)
            game.play(move)
    for player, error in ((card_player, sparring.SparringError), (opponent, ValueError)):
        with pytest.raises(error, match="what the other seats remember"):
            player.choose(FairHighCard(random.Random(0)), sims=8)


def last_legal(observation, mask, action):
    return int(np.flatnonzero(mask)[-1])


def test_a_player_and_its_appraiser_recall_the_move_that_was_really_played(card_player):
    with game_settings({"id": FairHighCard}).open(1) as games:
        rng, only = np.random.default_rng(0), games.everyone
        player = Overridden(PolicyPlayer(card_player, 2, rng, True, SearchBudget()), last_legal)
        appraiser = Appraiser(card_player, games, True)
        games.reset(only, only)
        while not games.turn.over[0]:
            assert appraiser.opinion(0, rng).measure == "preference"
            appraiser.play(player.choose(games, only))
            pairs = zip(player.state()["memory"], appraiser._memory.arrays(), strict=True)
            assert jax.tree.all([np.allclose(*pair, atol=1e-6) for pair in pairs])


def test_a_game_that_hides_things_gets_mmd_and_an_open_one_ppo():
    for game, kind in ((FairHighCard, "mmd"), (board_games.OpenRace, "ppo")):
        assert request_for({"game": {"id": game}}, GRU).settings.agent.kind == kind


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"agent.network.hidden": []}, "at least one hidden layer"),
        ({"agent.minibatches": 8}, "each needs one or more of the parallel_games"),
        ({"eval.simulations": 4}, "memory cannot search"),
    ],
)
def test_what_it_cannot_do_is_refused(settings, reason):
    with pytest.raises(sparring.SparringError, match=reason):
        train_actor_critic(board_games.OpenRace, "run", **GRU, **settings)


class Tiles(probes.Steady):
    observation_space = spaces.Box(0, 255, (5, 5, 1), np.uint8)

    def observe(self):
        tiles = np.ones((5, 5, 1), np.uint8)
        tiles[0, 0] = 3 * (self.moves == 1)
        return tiles


@pytest.mark.long
def test_a_grid_of_small_numbers_is_read_as_kinds_and_exports():
    game = partial(Tiles, length=4)
    policy = train_actor_critic(game, "run", steps=32, **GRU).policy()
    assert policy.model.architecture.settings.cell_kinds == 5
    # The corner holds a 3 in a quarter of the moves, so that has a spread of sqrt(3) / 4.
    tiles = np.full((1, 1, 5, 5, 1), 200, np.uint8)
    tiles[0, 0, 0, 0] = 3
    (encoded,) = policy.model.architecture.encode(policy.arrays.scaling, (tiles,))
    assert encoded[0, 0, 0, 0, 0].tolist() == pytest.approx([-(3**0.5), 0, 0, 3**0.5, 0])
    assert encoded[0, 0, 1, 1, 0].tolist() == [0, -1, 0, 0, 1]
    assert sparring.export(policy, "tiles.onnx").exists()


def test_the_memory_flags_each_move_played_until_it_is_reset(recaller):
    policy = recaller.policy()

    def flags_after(*moves):
        for move in moves:
            policy.act(0, np.arange(2) == move)
        return policy._memory.arrays()[-1][0, 8:].tolist()

    assert flags_after(1, 1, 0) == [0, 1] and flags_after(0) == [1, 1]
    policy.reset()
    assert flags_after(1) == [0, 0]


def test_it_recalls_the_random_moves_of_an_opening(card_player):
    with game_settings({"id": FairHighCard}).open(1) as games:
        player = PolicyPlayer(card_player, 2, np.random.default_rng(0), False, SearchBudget())
        recalled, played, step = [], [], games.step

        def noting_step(actions):
            recalled.append(player.state()["memory"][-2][games.turn.player[0]])
            played.append(actions[0])
            step(actions)

        games.step = noting_step
        play_episodes(Seating(games, {0: player}), np.arange(8), opening=2)
    assert recalled == played
