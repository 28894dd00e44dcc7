"""Games in plain Python: their encodings, their check, their copies and their bots."""

import io
import json
import random
from collections import namedtuple

import numpy as np
import plain_games
import pytest
from helpers import assert_same_run, stop_at, train, train_actor_critic, train_bdpi, train_dqn
from plain_games import EXAMPLES, PIG, Card, Nim, Suit

import sparring
from sparring.games.adapters.copying import Copier
from sparring.games.catalog import game_settings
from sparring.games.plain.encoding import Encoding
from sparring.games.plain.inference import schema_of
from sparring.games.plain.rules import rewards_for
from sparring.usercode.code import Code

NIM = f"{plain_games.__file__}:Nim"


def encoding_of(*observations):
    stored = {"seats": 2, "moves": ["0"], "actions": 1}
    return Encoding(json.dumps(stored | {"observation": schema_of(list(observations))}))


def numbers(encoding, observation):
    return np.concatenate([np.ravel(x) for x in encoding.one(observation, 0).values()]).tolist()


BOARDS = {
    "lists": lambda rows: [list(row) for row in rows],
    "strings": list,
    "an array": lambda rows: np.array([list(row) for row in rows]),
    "a dict by place": lambda rows: {
        (r + 5, c - 1): x for r, row in enumerate(rows) for c, x in enumerate(row)
    },
}


@pytest.mark.parametrize("form", BOARDS)
def test_a_board_becomes_planes(form):
    board = BOARDS[form](["x..o", "....", ".o.."])
    planes = encoding_of({"board": board, "turn": 3}).one({"board": board, "turn": 3}, 1)["board"]
    assert planes.shape == (3, 4, 5)  # ".", "o", "x", and two for what was never met
    assert planes.argmax(axis=-1).tolist() == [[2, 0, 0, 1], [0, 0, 0, 0], [0, 1, 0, 0]]
    assert planes.sum() == 12


def test_values_on_paper():
    samples = [{"suit": suit, "pot": pot / 2} for suit in (*Suit, None) for pot in range(40)]
    seen = encoding_of(*samples).one({"suit": Suit.RED, "pot": 77.5}, 1)
    # Categories go by the length of their text: None, Suit.RED, Suit.BLACK.
    assert seen["flags"].tolist() == [0, 1, 0, 0, 0] + [0] * 8
    assert seen["numbers"].tolist() == [77.5] and seen["seat"] == 1


RED, BLACK = Card(Suit.RED, 1), Card(Suit.BLACK, 2)
Spot = namedtuple("Spot", "x y")
DISTINCT = [
    [[], [1], [2], [1, 2], [2, 1], [1, 1, 1]],
    [set(), {"a", "b"}, {"a"}],
    [{}, {"a": 0}, {"b": 0}, {"a": 0, "b": None}],
    [None, (0, 0), (0, 1)],
    [[RED], [BLACK], [RED, BLACK], [BLACK, RED]],
    [{(0, 0), (1, 1)}, {(0, 2), (2, 0)}],
    [f"{n:09b}" for n in range(100)],
    [[Spot(0, 0), Spot(1, 2)], [Spot(1, 2), Spot(0, 0)], [Spot(2, 1)]],
    [[[1], [], [2, 1]], [[1, 2], [], [1]]],
]


@pytest.mark.parametrize("observations", DISTINCT, ids=lambda each: repr(each[-1]))
def test_what_differs_is_told_apart_and_anything_else_is_survived(observations):
    encoding = encoding_of(*observations)
    first = [numbers(encoding, each) for each in observations]
    assert len(set(map(tuple, first))) == len(observations)
    odd = [object(), 10**400, float("nan"), "new", [[[]]] * 99, {(9, -9): [1]}, {RED}, np.eye(2)]
    for surprise in (*odd, *(each for others in DISTINCT for each in others[:6])):
        assert np.isfinite(numbers(encoding, surprise)).all()
    assert [numbers(encoding, each) for each in observations] == first


def test_pieces_that_random_play_never_met_differ_from_each_other():
    encoding = encoding_of(["w..", "...", "..b"])
    boards = [[piece + "..", "...", "..b"] for piece in "w.bWB"]
    assert len({tuple(numbers(encoding, board)) for board in boards}) == 5


def test_equal_values_have_one_encoding_in_whatever_order_they_come():
    for order in ([1, 1.0, True], [True, 1.0, 1]):
        encoding = encoding_of(0, 1, "x")
        assert [numbers(encoding, value) for value in order] == [[0, 1, 0, 0, 0, 1, 0]] * 3


@pytest.mark.long
def test_a_move_that_probing_never_met_is_learnt():
    def climb(observation, mask, action):
        return 1 if mask[1] else None  # "jump" is 0, and "climb" is 1

    agent = {"epsilon": 1, "reward_scale": 0.05}  # as random play never sees a large reward
    run = train(plain_games.Summit, "run", steps=3000, override=climb, agent=agent)
    game, policy = plain_games.Summit(None), sparring.load(run.folder / "last.safetensors")
    game.height = 30
    assert "plant" not in policy.spec.encoding and policy.choose(game) == ("plant", "flag")


def test_rewards_are_shares_of_the_win():
    assert rewards_for([3, 9], True) == [-1, 1] and rewards_for([4, 4], True) == [0, 0]
    assert rewards_for([7, 7, 1], True) == [0.25, 0.25, -0.5]
    assert rewards_for([7, 7], False) == [7, 7]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Typo", r"KeyError.*plain_games.py, line \d+\)\nTo repeat it.*and play \[.*'two'\]"),
        ("NoDeclaration", "has no `hidden_information`"),
        ("Stuck", r"no legal move(.|\n)*play \['one', 'one', 'one', 'one'\]"),
        ("Endless", "None of 4 random games ended within 2,000 moves"),
        ("WinnerAsScore", r"scores\(\) gave [01]\. It should give None"),
        ("NamedPlayers", "`player` is 'O'"),
        ("GlobalLuck", "same seed and moves gave another game"),
        ("SharedLog", "Two games share `log`"),
        ("RollsWhenAsked", r"legal_moves\(\) draws luck"),
        ("ShallowCopy", r"copy\(\) shares `log`"),
        ("StackedDeck", "A search would read it from `deck`"),
        ("ShowsItself", r"observe\(\)\['game'\].rng is .* not plain data"),
        ("CarelessHighCard", r"resample\(0\) changes what that player observes"),
    ],
)
def test_the_check_names_the_mistake(name, message):
    with pytest.raises(sparring.SparringError, match=message):
        sparring.check_game(getattr(plain_games, name), moves=20, time_limit=50)


@pytest.mark.parametrize(
    "game",
    [plain_games.FairHighCard, plain_games.Gamble, PIG, f"{EXAMPLES}/isolation.py:Isolation"],
)
def test_sound_games_pass(game):
    report = sparring.check_game(game, moves=20)
    assert report.repeats_exactly and report.restores_exactly and not report.doubts
    assert not report.why_no_search  # the one that hides its cards can redeal them


def test_a_copy_keeps_what_is_shared_within_it_and_nothing_of_the_real_luck():
    class Die:
        __slots__ = ("rng",)

    game = Nim(random.Random(1))
    game.row, game.die, game.roll = [0], Die(), game.rng.random
    game.board, game.me, game.die.rng = [game.row, game.row, [RED]], {"me": game}, game.rng
    game.noise = np.random.default_rng(1)
    copier = Copier(5)
    copy = copier.copy(game)
    assert copy.board == game.board and copy.board[0] is copy.board[1] is copy.row is not game.row
    assert copy.me["me"] is copy and copy.rng is copy.die.rng is copier.luck
    assert not copier.was_drawn_from()
    for draw, real in ((copy.roll, game.roll), (copy.noise.random, game.noise.random)):
        assert draw() != real() and copier.was_drawn_from()


def test_a_function_is_a_bot(cli):
    bot = f"{plain_games.__file__}:perfect_nim"
    status, table, _ = cli("arena", NIM, bot, "random", "game.options.stones=40", "--games", 20)
    assert status == 0 and "100.0%" in table.splitlines()[1]
    result = sparring.evaluate(plain_games.perfect_nim, game=Nim, against=[bot], episodes=2)
    assert result["win"]["mean"] == 0.5 and result["score"]["mean"] == 5
    with pytest.raises(sparring.SparringError, match="cheat chose 'three', but the legal moves"):
        sparring.arena(Nim, [plain_games.cheat, "random"], games=2)


def test_a_bot_sees_no_hidden_cards():
    def bot_sees(deal):
        seen = []
        with game_settings({"id": plain_games.FairHighCard}).open(1) as games:
            games.reset(games.everyone, np.array([3]))
            deal(games.roots(games.everyone)[0].positions[0][0])
            spy = Code.of(lambda g: seen.append((g.hands, g.deck)) or g.hands[0][0])
            games.bot(spy, np.random.default_rng(0))(games.everyone)
        return seen

    def swap(game):
        game.deck[0], game.hands[1][0] = game.hands[1][0], game.deck[0]

    assert bot_sees(swap) == bot_sees(lambda game: None) != []
    with pytest.raises(sparring.SparringError, match="would see what the game hides"):
        sparring.arena(plain_games.HighCard, [lambda g: g.hands[g.player][0], "random"], games=2)


@pytest.mark.long
@pytest.mark.parametrize("method", [train_dqn, train_bdpi, train_actor_critic])
def test_every_method_takes_a_plain_game(method):
    run = method(plain_games.HighCard, "run", steps=80)
    game = plain_games.HighCard(random.Random(0))
    assert run.settings["agent"]["kind"] != "alphazero"
    assert run.policy().choose(game) in game.legal_moves()
    with pytest.raises(sparring.SparringError, match="cannot search this game: it hides"):
        run.policy().choose(game, sims=10)


@pytest.mark.long
def test_workers_with_other_orders_of_moves_resume_exactly(monkeypatch):
    small = {"steps": 240, "agent": {"simulations": 4}}
    train(NIM, "unbroken", **small)
    for hash_seed, stop in (("1", 120), ("2", 999)):
        monkeypatch.setenv("PYTHONHASHSEED", hash_seed)
        train(NIM, "broken", game={"workers": 1}, callback=stop_at(stop), **small)
    assert_same_run("unbroken", "broken")


@pytest.mark.long
def test_a_policy_keeps_its_encoding_when_the_game_changes():
    run = train_dqn(NIM, "run", steps=40, agent={"kind": "dqn"})
    more = {"options": {"stones": 30}}
    assert sparring.evaluate(run, game=more, episodes=2)["length"]["mean"] >= 15
    assert sparring.arena(NIM, [run, "random"], game=more, games=2)["games"] == 2
    heir = train_dqn(NIM, "heir", steps=40, start_from=run, game=more)
    assert heir.policy().spec.encoding == run.policy().spec.encoding
    with pytest.raises(sparring.SparringError, match=r"made for another game.*one, two"):
        sparring.arena(PIG, [run, "random"], games=2)


def test_a_person_plays_by_the_names_of_the_moves(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("two\ntwo\none\n"))
    assert (
        "Seat 1, human: 10, wins"
        in cli("play", NIM, "human", "mcts-50", "game.options.stones=5")[1]
    )
