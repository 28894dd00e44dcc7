"""The rules of 7 Wonders: set positions, and whole games beside a slow twin."""

import numpy as np
import pytest
import wonders_twin as twin
from helpers import ints
from pettingzoo.test import api_test, seed_test

import sparring
from sparring import SparringError
from sparring.games.builtin.wonders import rules, scoring, state
from sparring.games.builtin.wonders.pieces import BOARD_NAMES, CARD_NAMES, CARDS, FIRST_GUILD, STAGE
from sparring.games.builtin.wonders.trade import next_stage
from sparring.games.catalog import game_settings
from sparring.games.protocol import random_legal

pytestmark = pytest.mark.xdist_group("wonders")  # so that it is compiled once

USES = {"build": state.BUILD, "stage": state.BUILD_STAGE, "sell": state.SELL, "free": state.FREE}


def open_table(players, count=1):
    return game_settings({"id": "wonders", "players": players}).open(count)


def action_of(move):
    use, _, name = move.partition(" ")
    return state.DECLINE if move == "decline" else USES[use] * CARDS + CARD_NAMES.index(name)


class Position:
    """Three cities, each a board and what it has built, where "stage" is its next stage."""

    def __init__(self, *cities, age=0, turn=0, coins=(3, 3, 3), hand=()):
        self.games = games = open_table(3)
        games.reset(games.everyone, ints(0))
        self.game = game = games.records.view(np.recarray)[0]
        game.age, game.turn = age, turn
        for seat, (board, *built) in enumerate([*cities, ["Ephesus A"], ["Ephesus A"]][:3]):
            game.board[seat] = BOARD_NAMES.index(board)
            game.supplies[seat] = game.sells[seat] = games.tables.start[game.board[seat]]
            for name in built:
                stage = next_stage(games.tables, game, seat)
                rules.place(
                    games.tables, game, seat, stage if name == "stage" else CARD_NAMES.index(name)
                )
        game.coins[:3], game.hand[:] = coins, 0
        for name in [*hand, *["Altar"] * 7][: 7 - turn]:
            game.hand[:3, CARD_NAMES.index(name)] += 1
        games.turn.mask[0] = games.seen_from(0, 0)[1]

    def play(self, *moves):
        for move in moves:
            self.games.step(ints(action_of(move)))
        return self

    def allows(self, move):
        return self.games.turn.mask[0, action_of(move)]

    def points(self, part, seat=0):
        scoring.score_city(self.games.tables, self.game, seat)
        return self.game.points[seat, state.SCORED.index(part)]

    @property
    def coins(self):
        return self.game.coins[:3].tolist()

    @property
    def pile(self):
        return {CARD_NAMES[card]: n for card, n in enumerate(self.game.pile.tolist()) if n}


SELLS = ("sell Altar", "sell Altar")


@pytest.mark.parametrize(
    ("symbols", "points"),
    [
        ((3, 2, 1, 0), 21),
        ((2, 2, 2, 0), 26),
        ((4, 4, 4, 0), 76),
        ((2, 2, 1, 1), 26),
        ((4, 0, 0, 2), 36),
        ((3, 0, 0, 2), 25),
        ((2, 0, 0, 2), 16),
        ((1, 0, 0, 2), 10),
    ],
)
def test_science(symbols, points):
    assert scoring.science_points(*symbols) == points


def test_halicarnassus_picks_on_turn_6_among_the_leftovers_and_before_the_war():
    city = ["Halicarnassus B", "Foundry", "Baths"]
    table = Position(city, age=2, turn=5, hand=["Altar", "Arsenal"]).play("stage Altar", *SELLS)
    assert table.pile == {"Altar": 2, "Arsenal": 3} and table.allows("decline")
    assert table.play("free Arsenal").games.turn.over[0] and table.points("war") == 10


def test_halicarnassus_gets_a_cards_coins_but_no_duplicate_and_no_later_pick():
    city = ["Halicarnassus B", "Foundry", "Altar"]
    table = Position(city, hand=["Tavern"]).play("stage Altar", "sell Tavern", "sell Altar")
    assert not table.allows("free Altar") and table.play("free Tavern").coins[0] == 8
    table = Position(city).play("stage Altar", *SELLS)
    assert (table.game.turn, table.game.phase) == (1, state.CHOOSING)
    assert table.play("sell Altar", *SELLS).game.turn == 2


def test_babylon_plays_its_seventh_card_at_once_and_before_halicarnassus():
    babylon, halicarnassus = (
        ["Babylon B", "stage", "Sawmill", "Glassworks"],
        ["Halicarnassus B", "Foundry"],
    )
    table = Position(babylon, halicarnassus, turn=5, hand=["Altar", "Baths"])
    table.play("stage Altar", "stage Baths", "sell Baths")
    assert table.game.player == 0 and table.pile == {"Altar": 2, "Baths": 1}
    assert table.play("sell Baths").game.player == 1 and table.pile["Baths"] == 2
    assert table.play("decline").game.age == 1 and table.coins[0] == 6


def test_the_seventh_card_is_discarded_for_nothing():
    table = Position(["Giza A"], turn=5, hand=["Altar", "Baths"]).play(*["build Altar"] * 3)
    assert table.pile == {"Baths": 3} and table.coins == [3, 3, 3]
    assert table.game.hand.sum(axis=1).tolist() == [7, 7, 7, 0, 0, 0, 0]


@pytest.mark.parametrize(("age", "points"), [(0, 1), (1, 3), (2, 5)])
def test_each_war_is_scored_once(age, points):
    table = Position(["Giza A", "Stockade"], age=age, turn=5).play("sell Altar", *SELLS)
    assert table.games.turn.reward[0, :3, state.WAR].tolist() == [2 * points, -1, -1]


@pytest.mark.parametrize(("age", "taker"), [(0, 1), (1, 2), (2, 1)])
def test_hands_pass_left_right_left(age, taker):
    table = Position(["Giza A"], age=age, hand=["Baths"]).play("sell Altar", *["sell Baths"] * 2)
    assert table.game.hand[:, CARD_NAMES.index("Baths")].nonzero()[0].tolist() == [taker]


OLYMPIA = ["Olympia B", "stage", "stage", "stage"]


def test_a_copied_guild_counts_once_from_the_copiers_seat_and_its_owner_keeps_it():
    table = Position(OLYMPIA, ["Giza A", "Builders Guild", "Workers Guild", "Mine"])
    assert [table.points("wonder"), table.points("guilds"), table.points("guilds", 1)] == [
        5 + 3,
        0,
        3,
    ]
    assert Position(OLYMPIA).points("wonder") == 5
    assert Position([*OLYMPIA, "Mine"], ["Giza A", "Shipowners Guild"]).points("wonder") == 5 + 1


def test_a_copied_scientists_guild_is_a_wildcard():
    table = Position([*OLYMPIA, "Apothecary", "Workshop"], ["Giza A", "Scientists Guild"])
    assert (table.points("science"), table.points("wonder")) == (2, 5 + 8)


def test_olympia_builds_free_once_an_age():
    table = Position(["Olympia A", "stage", "stage"], turn=3, hand=["Palace", "Pantheon"])
    assert table.play("free Palace", *SELLS).coins[0] == 3 and not table.allows("free Pantheon")
    table.play(*["sell Pantheon"] * 3, "sell Altar", *SELLS)
    assert table.game.age == 1 and table.games.turn.mask[0, state.FREE * CARDS :].any()


@pytest.mark.parametrize("post", ["East Trading Post", "West Trading Post"])
def test_either_trading_post_makes_the_forum_free(post):
    assert Position(["Giza A", post], coins=(0, 0, 0), hand=["Forum"]).allows("build Forum")


def test_lighthouse_and_shipowners_count_their_own_colours_and_themselves():
    city = ["Giza A", "Sawmill", "Press", "Glassworks", "Lumber Yard", "Tavern", "Baths"]
    table = Position(city, hand=["Lighthouse"]).play("build Lighthouse", *SELLS)
    assert (table.coins[0], table.points("commerce")) == (3 + 2, 2)
    assert Position([*city, "Shipowners Guild"]).points("guilds") == 2 + 2 + 1


@pytest.mark.parametrize(
    ("card", "old", "new", "coins"),
    [("Vineyard", "Sawmill", "Ore Vein", 4), ("Bazar", "Loom", "Press", 8)],
)
def test_vineyard_and_bazar_count_three_cities_with_this_turns_cards(card, old, new, coins):
    table = Position(*[["Giza A", old]] * 3, hand=[card, new])
    assert table.play(f"build {card}", "sell Altar", f"build {new}").coins[0] == 3 + coins


@pytest.mark.parametrize(
    ("city", "card", "is_paid_for"),
    [
        (["Alexandria B", "stage", "Caravansery"], "Forum", True),  # two equal choices
        (["Alexandria B", "Caravansery"], "Forum", False),
        (["Ephesus A", "Quarry", "Timber Yard"], "Walls", True),  # a double and a choice
        (["Ephesus A", "Foundry", "Forest Cave"], "Statue", True),
        (["Ephesus A", "Ore Vein", "Forest Cave"], "Statue", False),
        (["Ephesus A", "Altar"], "Altar", False),  # a duplicate
    ],
)
def test_what_a_city_can_build_alone(city, card, is_paid_for):
    assert Position(city, hand=[card]).allows(f"build {card}") == is_paid_for


@pytest.mark.parametrize(
    ("left", "is_for_sale"),
    [(["Sawmill"], True), (["Timber Yard"], False), (["Lumber Yard", "Caravansery"], False)],
)
def test_a_unit_is_bought_once_and_a_yellow_card_sells_nothing(left, is_for_sale):
    table = Position(["Ephesus A"], ["Giza A", *left], coins=(9, 0, 0), hand=["Caravansery"])
    assert table.allows("build Caravansery") == is_for_sale


@pytest.mark.parametrize(
    ("posts", "coins"),
    [([], [1, 5, 3]), (["East Trading Post"], [2, 3, 4]), (["West Trading Post"], [2, 4, 3])],
)
def test_it_buys_from_the_cheaper_side_or_else_the_left(posts, coins):
    table = Position(["Rhodes A", *posts], ["Giza A"], ["Giza B"], hand=["Baths"])
    assert table.play("build Baths", "build Altar", "build Altar").coins == coins


def test_nothing_that_this_turn_brings_can_be_spent_in_it():
    table = Position(
        ["Rhodes A"],
        ["Giza A"],
        coins=(9, 0, 9),
        hand=["Baths", "Barracks", "Clay Pool", "Guard Tower"],
    )
    assert not table.play("build Baths").allows("build Barracks")
    assert not table.play("build Clay Pool").allows("build Guard Tower")
    assert table.play("sell Altar").coins[1] == 2


@pytest.mark.parametrize(
    ("coins", "wins"), [((3, 4, 0), [0, 1, 0]), ((4, 4, 3), [0.5, 0.5, 0]), ((5, 5, 6), [0, 0, 1])]
)
def test_coins_break_a_tie_and_a_tie_in_both_is_shared(coins, wins):
    turn = Position(["Giza A"], age=2, turn=5, coins=coins).play(*["build Altar"] * 3).games.turn
    assert turn.figures[0, :3, 0].tolist() == turn.reward[0, :3, state.WIN].tolist() == wins
    assert turn.terminated[0].tolist() == [True] * 3 + [False] * 4


@pytest.mark.parametrize("players", range(3, 8))
def test_whole_games_agree_with_the_twin_and_lose_no_card_or_coin(players):
    games, rng = open_table(players), np.random.default_rng(players)
    game, turn, builder = games.records.view(np.recarray)[0], games.turn, games.bot("builder", rng)
    for seed in range(60 // players):
        games.reset(games.everyone, ints(seed))
        dealt = game.decks[:, : 7 * players]
        assert len(set(dealt[2][dealt[2] >= FIRST_GUILD])) == players + 2
        assert len(set(game.board[:players] // 2)) == players
        buried, banked, gained, moves = np.zeros(CARDS), -3 * players, 0, []
        while turn.mask.any():
            seat, cities = int(game.player), twin.around(game, game.player)
            if game.phase != state.SEARCHING:
                assert_same_moves(games, game, cities)
            action = builder(games.everyone) if rng.random() < 0.9 else random_legal(rng, turn.mask)
            moves.append((seat, *divmod(int(action[0]), CARDS), cities["self"].stages_to_come[:1]))
            is_last_to_choose = game.phase != state.CHOOSING or seat == players - 1
            games.step(action)
            gained += turn.reward[0, :players, : state.WIN]
            if is_last_to_choose:
                for move in moves:
                    banked += paid_to_bank(game, *move)
                    buried[move[2]] += move[1] == state.BUILD_STAGE
                moves = []
                in_play = game.hand.sum(axis=0) + game.built.sum(axis=0) + game.pile + buried
                assert (
                    in_play == np.bincount(dealt[: game.age + 1].ravel(), minlength=CARDS)
                ).all()
                assert game.coins.sum() == -banked and game.coins.min() >= 0
        scores = [twin.score(twin.around(game, seat)) for seat in range(players)]
        assert turn.figures[0, :players, 1].tolist() == gained.sum(axis=1).tolist() == scores
        assert turn.reward[0, 0, state.MARGIN] == scores[0] - max(scores[1:])
        assert buried.sum() == game.counts[:, STAGE].sum()


def assert_same_moves(games, game, cities):
    own, expected = cities["self"], {}
    for name in (CARD_NAMES[card] for card in game.hand[game.player].nonzero()[0]):
        if name not in own.cards:
            expected[f"build {name}"] = twin.least_price(cities, twin.CARDS[name])
        for stage in own.stages_to_come[:1]:
            expected[f"stage {name}"] = twin.least_price(cities, stage)
    names = {move + f" (pay {n})" * bool(n) for move, n in expected.items() if n <= own.coins}
    paid = games.turn.mask[0, : state.SELL * CARDS].nonzero()[0]
    assert {games.move_name(0, action) for action in paid} == names


def paid_to_bank(game, seat, use, card, stages):
    if use not in (state.BUILD, state.BUILD_STAGE, state.FREE):
        return -3 * (use == state.SELL)
    piece = stages[0] if use == state.BUILD_STAGE else twin.CARDS[CARD_NAMES[card]]
    earned = piece.get("coins", 0) + twin.paid_per(twin.around(game, seat), piece, "coins")
    return piece.get("coin_cost", 0) * (use == state.BUILD) - earned


def test_a_seat_and_its_bot_see_no_hidden_card_and_no_unrevealed_move():
    games, rng = open_table(5, count=2), np.random.default_rng(0)
    turn, by_rules = games.turn, games.bot("rules", rng)
    games.reset(games.everyone, ints(1, 1))
    while turn.mask.any():
        one, other = games.records.view(np.recarray)
        if one.phase == state.CHOOSING and one.player == 0:
            start = games.state()
            for _ in range(4):  # seats 0 to 3 choose differently in the two games
                games.step(random_legal(rng, turn.mask))
            for hidden in (other.hand[:4], other.passed[:4], other.decks, other.pile):
                hidden[:] = rng.permuted(hidden, axis=-1)
            assert np.array_equal(*turn.observation[0]) and np.array_equal(*turn.mask)
            assert all(map(np.array_equal, games.seen_from(0, 4), games.seen_from(1, 4)))
            assert games.describe(0, 4) == games.describe(1, 4)
            assert len(set(by_rules(games.everyone))) == 1
            games.restore(start)
        games.step(random_legal(rng, turn.mask[:1]).repeat(2))


def test_rules_beats_three_builders():
    result = sparring.arena("wonders", ["rules", "builder", "builder", "builder"], games=400)
    assert result["players"][0]["low"] > 0.6


@pytest.mark.filterwarnings("ignore::UserWarning")  # its advice on taste, such as Box spaces
@pytest.mark.parametrize("players", [3, 7])
def test_pettingzoos_own_tests(players):
    api_test(sparring.wonders_env(players, render_mode="ansi"), num_cycles=300)
    seed_test(lambda: sparring.wonders_env(players), num_cycles=50)


@pytest.mark.parametrize("players", [2, 8])
def test_a_table_has_3_to_7_seats(players):
    with pytest.raises(SparringError, match="players"):
        sparring.wonders_env(players)
