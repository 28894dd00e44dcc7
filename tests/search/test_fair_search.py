"""No move, search or hint changes when only hidden things do, whatever kind of game it is."""

import random
from dataclasses import replace

import board_games
import gymnasium
import numpy as np
import plain_games
import pyspiel
import pytest
from gymnasium.spaces import Box, Discrete
from helpers import ints
from lone_learners import untrained_for
from plain_games import EXAMPLES

import sparring
from sparring import fast
from sparring.games.adapters.open_spiel import REDEALING
from sparring.games.catalog import game_settings
from sparring.games.protocol import random_legal
from sparring.play.levels import Effort
from sparring.play.players.appraiser import Appraiser
from sparring.play.players.entrant import Entrant
from sparring.search.lookahead import _evidence

pytestmark = pytest.mark.xdist_group("search")


class Urn:
    """Take 3, or the top of a pile of 1, 1, 1 and 13. It redeals without sorting them."""

    players, hidden_information, player = 1, True, 0

    def __init__(self, rng, sure=3):
        self.rng, self.pile, self.sure, self.won = rng, rng.sample([1, 1, 1, 13], 4), sure, None

    def legal_moves(self):
        return ["sure", "pile"]

    def play(self, move):
        self.won = self.sure if move == "sure" else self.pile[0]

    def scores(self):
        return self.won

    def observe(self, player):
        return {"sure": self.sure}

    def resample(self, player):
        self.rng.shuffle(self.pile)


class SecretRace(board_games.Race):
    hidden_information = True

    def reset(self, seed=None, options=None):
        super().reset(seed)
        self.pile = 4 + seed % 2

    def observe(self, agent):
        return 0


class SecretDoor(gymnasium.Env):
    observation_space, action_space = Discrete(1), Discrete(2)

    def reset(self, seed=None, options=None):
        self.door = seed % 2
        return 0, {}

    def step(self, action):
        return 0, float(action == self.door), True, False, {}


def hide_a_coin(rules, game):
    game.coin = fast.random_fraction(game) < 0.5


def guess_it(rules, game, action, reward):
    reward[0, 0] = action == game.coin
    return fast.TERMINATED


def show_nothing(rules, game, seat, observation, mask):
    pass


def secret_coin():
    parts = {"reset": hide_a_coin, "step": guess_it, "observe": show_nothing, "actions": 2}
    space = Box(0, 1, (1,), np.uint8)
    return fast.Game(
        state={"coin": np.int8}, observation_space=space, hidden_information=True, **parts
    )


def choices(entrant, games, game, seeds=range(6)):
    players = (entrant.player(games, np.random.default_rng(seed)) for seed in seeds)
    return [int(player.choose(games, ints(game))[0]) for player in players]


def hint(policy, games, game):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sparring.play.players.appraiser._MOST_DEALS", 16)
        return Appraiser(policy, games, games.spec.seats > 1 or policy is None).opinion(
            game, np.random.default_rng(0)
        )


def assert_plays_alike(games, searchers=("policy", "mcts-10")):
    """Games 0 and 1 differ only in what their mover cannot see."""
    bare = Entrant("", untrained_for(games))
    named = {"policy": replace(bare, effort=Effort(sims=8)), "mcts-10": Entrant("", "mcts-10")}
    for entrant in (bare, *(named[name] for name in searchers)):
        assert choices(entrant, games, 0) == choices(entrant, games, 1)
    assert len(set(choices(bare, games, 0, range(30)))) > 1
    for adviser in (bare.who, None) if searchers else (bare.who,):
        assert hint(adviser, games, 0) == hint(adviser, games, 1)
    if not searchers:
        for entrant in named.values():
            with pytest.raises(sparring.SparringError, match="cannot search this game"):
                choices(entrant, games, 0)


def two_deals_that_look_alike(settings):
    with game_settings(settings).open(1) as games:
        firsts = {}
        for seed in range(10_000):
            games.reset(ints(0), ints(seed))
            seen = b"".join(array.tobytes() for array in games.turn.next_move())
            if firsts.setdefault(seen, seed) % 2 != seed % 2:
                return ints(firsts[seen], seed)


@pytest.mark.parametrize(
    ("settings", "searches"),
    [
        ({"id": f"{EXAMPLES}/masquerade.py:Masquerade"}, True),
        ({"id": f"{plain_games.__file__}:FairHighCard", "workers": 1}, True),
        ({"id": Urn}, True),
        ({"id": plain_games.HighCard}, False),
        ({"id": SecretRace}, False),
        ({"id": SecretDoor}, False),
        ({"id": secret_coin}, False),
    ],
    ids=["plain", "in a worker", "unsorted", "no redeal", "PettingZoo", "Gymnasium", "fast"],
)
def test_two_deals_that_look_alike_are_played_alike(settings, searches):
    with game_settings(settings).open(2) as games:
        games.reset(games.everyone, two_deals_that_look_alike(settings))
        assert_plays_alike(games, ("policy", "mcts-10") if searches else ())


@pytest.mark.parametrize("game", [board_games.Knockout, "openspiel:oshi_zumo"])
def test_a_simultaneous_move_changes_no_later_choice(game):
    with game_settings({"id": game}).open(2) as games:
        games.reset(games.everyone, ints(0, 0))
        games.step(ints(0, 1))
        bare = Entrant("", untrained_for(games))
        assert choices(bare, games, 0) == choices(bare, games, 1)
        with pytest.raises(sparring.SparringError, match="cannot search this game"):
            choices(replace(bare, effort=Effort(sims=8)), games, 0)


@pytest.mark.parametrize("name", REDEALING)
def test_openspiel_redeals_keep_what_is_seen_and_forget_the_rest(name):
    name += "(use_double_dummy_result=false)" * (name == "bridge")
    with game_settings({"id": f"openspiel:{name}"}).open(1) as games:
        rng, changed = np.random.default_rng(0), 0
        games.reset(ints(0), ints(0))
        for move in range(60):
            ((simulator, (real,), *_),) = games.roots(ints(0))
            (other,), seat = simulator._copies_of([real], move), real.current_player()
            tensor = simulator._tensor
            assert getattr(other, tensor)(seat) == getattr(real, tensor)(seat)
            again = (simulator._copies_of([state], 99)[0] for state in (real, other))
            assert len(set(map(str, again))) == 1
            changed += str(other) != str(real)
            games.step(random_legal(rng, games.turn.mask))
            games.reset(over := np.flatnonzero(games.turn.over), over + move)
    assert changed > 10


def test_an_openspiel_state_is_searched_alike_whatever_the_other_holds():
    with game_settings({"id": "openspiel:kuhn_poker"}).open(1) as games:
        policy = untrained_for(games, frames=2)

    def chosen(*history):
        state = pyspiel.load_game("kuhn_poker").new_initial_state()
        for action in history:
            state.apply_action(action)
        return [policy.reset() or policy.choose(state, 64, seed=seed) for seed in range(20)]

    assert chosen(0, 1, 1) == chosen(2, 1, 1)  # the second player holds the queen, and faces a bet
    assert chosen(0, 2, 1) == [1] * 20 and chosen(1, 0, 1) == [0] * 20  # the king, and the jack


@pytest.mark.xdist_group("wonders")
def test_7_wonders_is_searched_alike_whatever_the_others_hold_and_have_chosen():
    with game_settings({"id": "wonders", "players": 4}).open(2) as games:
        games.reset(games.everyone, ints(0, 0))
        other, rng = games.records[1], np.random.default_rng(0)
        other["hand"][[2, 3]], other["decks"][1:] = other["hand"][[3, 2]], other["decks"][1:, ::-1]
        games.step(np.flatnonzero(games.turn.mask[0])[[0, -1]])
        other["rng"] = rng.integers(2**63)
        assert_plays_alike(games)


@pytest.mark.parametrize(("sure", "best"), [(2, "pile"), (7, "sure")])
def test_a_hidden_card_is_worth_its_mean(sure, best):
    settings = {"id": Urn, "options": {"sure": sure}}
    with game_settings(settings).open(1) as games:
        policy = untrained_for(games)
    for deal in range(5):
        assert policy.choose(Urn(random.Random(deal), sure), 400, seed=deal) == best
    assert policy.choose(Urn(random.Random(0), sure), seconds=0.2) in ("pile", "sure")


def test_evidence_on_paper():
    # The leads are (1, -1) and (3, -3), so the variances are 2 and 18, and the third is not tried.
    returns, tried = np.array([[[2.0, 7], [0, 1], [0, 0]]]), np.array([[True, True, False]])
    for unit in (1, 1000):
        assert _evidence(returns * unit, tried)[0] == pytest.approx(
            np.array([4, -4, 0]) * 0.15 / 10**0.5
        )


@pytest.mark.long
def test_the_arena_marks_the_bot_that_sees_what_is_hidden(cli):
    for game, sees_all in (("kuhn_poker", True), ("matrix_rps", True), ("tic_tac_toe", False)):
        table = cli("arena", f"openspiel:{game}", "openspiel-mcts-10", "random", "--games", 2)[1]
        assert table.count("(sees what is hidden)") == sees_all
    assert "sees" not in cli("arena", "openspiel:kuhn_poker", "mcts-10", "random", "--games", 2)[1]
    assert "cannot search" in cli("arena", "openspiel:matrix_rps", "mcts", "random")[2]
    assert (
        "may not play a person" in cli("play", "openspiel:kuhn_poker", "human", "openspiel-mcts")[2]
    )
    result = sparring.arena(f"{EXAMPLES}/briscola.py:Briscola", ["mcts-30", "random"], games=24)
    assert "sees_all" not in result["players"][0] and result["players"][0]["win_share"] > 0.6
