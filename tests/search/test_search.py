"""The tree search, and the simulators that it plays in."""

import random
import runpy
import zlib

import board_games
import numpy as np
import plain_games
import pytest
import search_twin
from helpers import train, train_actor_critic
from plain_games import EXAMPLES, PIG, Gamble, Nim, Pig, TicTacToe

import sparring
from sparring.games.catalog import game_settings
from sparring.games.protocol import GameSpec, Roots, Simulator, Steps, random_legal
from sparring.games.spaces import Leaf
from sparring.search.forest import SearchRule
from sparring.search.tree_search import by_playouts, search

pytestmark = pytest.mark.xdist_group("search")
SEATS, ACTIONS = 3, 6


def luck_of(path):
    return np.random.default_rng(zlib.crc32(bytes(path)))


def random_game(path):
    """Anybody may move next, rewards come on the way, and it may end from the fourth move on."""
    rng = luck_of(path)
    moves = sorted(rng.choice(ACTIONS, rng.integers(2, ACTIONS + 1), replace=False).tolist())
    is_over = len(path) > 4 and rng.random() < 0.5
    return int(rng.integers(SEATS)), [] if is_over else moves, rng.normal(0, 0.1, SEATS)


def playout_evaluator(path):
    outputs = luck_of((*path, 9)).normal(0, [1] * ACTIONS + [0.2] * SEATS).astype(np.float32)
    return outputs[:ACTIONS].astype(float), outputs[ACTIONS:].astype(float)


class PathSimulator(Simulator):
    spec, has_rivals = GameSpec((Leaf((), (1,), "uint8"),), ACTIONS, seats=SEATS), True

    def load(self, positions, slots, capacity, seed):
        self.paths = dict(zip(slots, positions, strict=True))

    def step(self, parents, actions, children):
        for parent, action, child in zip(parents, actions, children, strict=True):
            self.paths[child] = (*self.paths[parent], action)
        return self.shown([self.paths[child] for child in children])

    def shown(self, paths):
        players, moves, rewards = zip(*map(random_game, paths), strict=True)
        mask = np.array([np.isin(range(ACTIONS), own) for own in moves])
        nothing = np.zeros((len(paths), 1), np.uint8)
        return Steps(np.array(players), (nothing,), mask, np.array(rewards), nothing[:, 0] > 0)

    def evaluator(self, leaves):
        found = [playout_evaluator(self.paths[slot]) for slot in leaves.slots]
        rows = [[*x, *np.roll(v, -seat)] for (x, v), seat in zip(found, leaves.player, strict=True)]
        return np.array(rows, np.float32)


@pytest.mark.parametrize("simulations", [2, 17, 90])
def test_it_finds_what_its_slow_twin_does(simulations):
    simulator, paths = PathSimulator(), [(10 + n,) for n in range(12)]
    shown = simulator.shown(paths)
    roots, stacks = (
        Roots(simulator, paths, shown.player, shown.mask),
        (shown.observation[0][:, None],),
    )
    rng = np.random.default_rng(0)
    found = search([roots], stacks, simulator.evaluator, SearchRule(1.0, 0.9), simulations, rng)
    for row, path in enumerate(paths):
        root = search_twin.Node(
            lambda more, path=path: random_game(path + more),
            lambda more, path=path: playout_evaluator(path + more),
            0.9,
        )
        assert found.action[row] == search_twin.search(root, simulations)
        assert found.policy[row, root.moves] == pytest.approx(
            list(root.policy().values()), abs=1e-4
        )
        q = [root.q(move)[root.player] for move in root.children]
        assert found.q[row, list(root.children)] == pytest.approx(q, abs=1e-5)


def findings(game, simulations, rule, count=1, **options):
    with game_settings({"id": game, "options": options}).open(count) as games:
        games.reset(games.everyone, games.everyone)
        stacks, rng = tuple(x[:, None] for x in games.turn.observation), np.random.default_rng(0)
        return search(games.roots(games.everyone), stacks, by_playouts(rng), rule, simulations, rng)


@pytest.mark.parametrize("waves", [1, 2])
def test_walkers_share_the_budget_and_bring_their_leaves_in_batches(waves):
    def searched(path, walkers):
        simulator, sizes = PathSimulator(), []

        def evaluator(leaves):
            sizes.append(len(leaves.slots))
            assert len({simulator.paths[slot] for slot in leaves.slots}) == sizes[-1]
            return simulator.evaluator(leaves)

        shown, rule = simulator.shown([path]), SearchRule(1.0, 0.9)
        rule = rule._replace(walkers=walkers * waves, waves=waves) if walkers > 1 else rule
        roots, stacks = Roots(simulator, [path], shown.player, shown.mask), shown.observation
        found = search([roots], (stacks[0][:, None],), evaluator, rule, 90, luck_of(path))
        assert len(simulator.paths) <= 1 + 90
        return found.action[0], len(sizes)

    alone, together = (np.array([searched((10 + n,), w) for n in range(20)]) for w in (1, 6))
    assert (alone[:, 0] == together[:, 0]).mean() >= 0.6  # chance would give a quarter
    assert together[:, 1].sum() < alone[:, 1].sum() / 3


@pytest.mark.parametrize("how", [{}, {"is_uct": True}, {"walkers": 8}, {"walkers": 8, "waves": 2}])
def test_it_solves_small_games_for_two_and_for_three(how):
    rule = SearchRule(1.0, **how)
    for stones, move in ((7, 0), (8, 1)):
        found = findings(Nim, 400, rule, stones=stones)
        assert found.action == [move] and found.value.tolist() == [[1, -1]]
    # With three stones, taking one or two lets the next player win.
    assert findings(Nim, 50, rule, stones=3, players=3).value.tolist() == [[-0.5, 1, -0.5]]


@pytest.mark.parametrize(("walkers", "waves"), [(1, 1), (8, 1), (8, 2)])
def test_a_die_is_worth_its_mean_and_not_its_first_throw(walkers, waves):
    found = findings(Gamble, 400, SearchRule(6.0, walkers=walkers, waves=waves), count=16)
    assert set(found.action) == {1} and set(found.q[:, 1]) == {4}  # "die" is 0, and "sure" is 1
    assert found.q[:, 0].mean() == pytest.approx(3.5, abs=0.12)
    assert set(findings(Gamble, 400, SearchRule(6.0), count=16, sure=3).action) == {0}


def test_a_forced_move_costs_no_simulation(monkeypatch):
    plays, play = [], Nim.play
    monkeypatch.setattr(Nim, "play", lambda game, move: plays.append(play(game, move)))
    findings(Nim, 1, SearchRule(1.0), stones=1)  # which also infers the encoding
    counts = []
    for simulations in (1, 100):
        plays.clear()
        assert findings(Nim, simulations, SearchRule(1.0), stones=1).action == [0]
        counts.append(len(plays))
    assert counts[0] == counts[1] < 10  # to estimate what a move costs, and the judge's playout


CONNECT_FOUR = runpy.run_path(str(EXAMPLES / "connect_four.py"))["ConnectFour"]


@pytest.mark.parametrize(
    "settings",
    [
        {"id": plain_games.TIC_TAC_TOE},
        {"id": f"{EXAMPLES}/isolation.py:Isolation", "options": {"players": 3}},
        {"id": "openspiel:connect_four"},
        {"id": "openspiel:mancala", "workers": 1},
        {"id": "openspiel:cliff_walking"},
        {"id": "pettingzoo:tictactoe-v3"},
        {"id": board_games.Race, "hidden_information": False},
        {"id": CONNECT_FOUR},
        {"id": "five-rooms"},
    ],
    ids=lambda settings: str(getattr(settings["id"], "__name__", settings["id"]))[-24:],
)
def test_a_simulator_steps_as_its_game_does_and_leaves_it_alone(settings):
    with game_settings(settings).open(3) as games:
        rng, turn, slots = np.random.default_rng(0), games.turn, games.everyone
        games.reset(slots, slots)
        for _ in range(30):
            ((simulator, positions, *_),) = games.roots(slots)
            simulator.load(positions, slots, 6, 0)
            simulator.step(slots, random_legal(rng, turn.mask), slots + 3)  # a line not taken
            steps = simulator.step(
                slots, actions := random_legal(rng, turn.mask), slots
            )  # in place
            games.step(actions)
            live = ~turn.over
            assert np.array_equal(steps.mask, turn.mask) and not steps.is_chance.any()
            assert np.array_equal(steps.reward, games.spec.paid(turn.reward))
            for ours, real in zip(
                (steps.player, *steps.observation), (turn.player, *turn.observation), strict=True
            ):
                assert np.array_equal(ours[live], real[live])
            games.reset(slots[turn.over], slots[turn.over])


class LuckyRace(board_games.OpenRace):
    def reset(self, seed=None, options=None):
        super().reset(0)
        self.pile, self.luck = 5, np.random.default_rng(seed)

    def step(self, action):
        super().step(int(self.luck.integers(1, min(self.pile, 2) + 1)))


@pytest.mark.long
@pytest.mark.parametrize("game", [PIG, "openspiel:pig(winscore=20)", "pacman", LuckyRace])
def test_no_search_changes_when_only_the_real_future_luck_does(game):
    def search_with(future):
        with game_settings({"id": game}).open(1) as games:
            games.reset(games.everyone, np.array([future]))  # each of them always starts alike
            ((simulator, positions, _, mask),) = games.roots(games.everyone)
            simulator.load(positions, games.everyone, 41, 7)
            first, slots = mask.argmax(axis=-1), np.arange(1, 41)
            throws = [simulator.step(games.everyone, first, slots[n : n + 1]) for n in range(40)]
            assert throws[0].is_chance.all()
            stacks, rng = (
                tuple(x[:, None] for x in games.turn.observation),
                np.random.default_rng(0),
            )
            found = search(
                games.roots(games.everyone), stacks, by_playouts(rng), SearchRule(1.0), 20, rng
            )
            return [x.tolist() for x in found], [x.observation[0].tolist() for x in throws]

    assert search_with(1) == search_with(2)


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("untrained")
    games = {"pig": PIG, "noughts": plain_games.TIC_TAC_TOE, "gamble": plain_games.Gamble}
    return {k: train(game, folder / k, steps=8, agent={"kind": "dqn"}) for k, game in games.items()}


@pytest.mark.long
def test_choose_ignores_the_games_own_luck_and_leaves_the_game_as_it_was(untrained):
    policy, chosen = untrained["pig"].policy(), []
    for future in range(4):
        game = Pig(random.Random(future))
        game.banked = [70, 20]
        chosen.append([policy.choose(game, 4, seed=game.pot) for game.pot in range(2, 29, 2)])
        assert game.rng.getstate() == random.Random(future).getstate() and game.banked == [70, 20]
    assert chosen == chosen[:1] * 4


def test_a_choice_follows_the_luck_of_the_search_and_not_that_of_the_game(untrained):
    policy = untrained["gamble"].policy()
    futures = [plain_games.Gamble(random.Random(future), sure=3) for future in range(6)]
    chosen = [[policy.choose(game, 2, seed=seed) for seed in range(12)] for game in futures]
    assert chosen == chosen[:1] * 6 and set(chosen[0]) == {"sure", "die"}


@pytest.mark.long
def test_search_makes_a_weak_policy_strong_and_tables_say_so(untrained, cli):
    run = untrained["noughts"].folder
    words = f"{run}@sims=300", run, "--games", 40, "--opening", 1
    status, table, _ = cli("arena", plain_games.TIC_TAC_TOE, *words)
    assert status == 0 and "(300 simulations)" in table
    assert float(table.splitlines()[1].split("%")[0].split()[-1]) >= 80
    assert "simulations" not in sparring.evaluate(run, episodes=2)


def test_a_search_by_the_clock_blocks_a_line(untrained):
    game, policy = TicTacToe(None), untrained["noughts"].policy()
    for move in ((0, 0), (1, 1), (2, 2), (0, 1), (2, 1), (2, 0)):
        game.play(move)
    policy.choose(game, 8)  # compiles
    assert policy.choose(game, seconds=5) == (0, 2)


@pytest.mark.long
def test_an_actor_critic_with_frames_searches_a_compiled_game():
    run = train_actor_critic(
        "pacman", "run", steps=32, agent={"frames": 2}, game={"layout": "tiny"}
    )
    scores = [sparring.evaluate(f"run@sims={n}", episodes=8)["return"]["mean"] for n in (0, 64)]
    assert scores[1] > scores[0] + 100 and run.finished


def test_mcts_plays_any_game_with_a_simulator():
    for game in (CONNECT_FOUR, "pettingzoo:tictactoe-v3", plain_games.TIC_TAC_TOE):
        result = sparring.arena(game, ["mcts-30", "random"], games=6)
        assert result["players"][0]["win_share"] > 0.7


@pytest.mark.parametrize(
    ("game", "player", "message"),
    [
        (plain_games.HighCard, "mcts", "mcts cannot search this game: it hides something"),
        (board_games.Race, "mcts", "set game.hidden_information=false"),
        (PIG, "random@sims=5", "only a policy has @sims"),
        (PIG, "RUN@sims=-1", "sims = '-1'"),
        (PIG, "RUN@sims=5@seconds=1", "@sims or @seconds once"),
    ],
)
def test_what_cannot_be_searched_is_refused(game, player, message, untrained):
    with pytest.raises(sparring.SparringError, match=message):
        sparring.arena(game, [player.replace("RUN", str(untrained["pig"].folder)), "random"])
