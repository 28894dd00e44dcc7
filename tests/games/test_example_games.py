"""The published games in examples/ keep their rules, in positions that were worked on paper."""

import random
from collections import Counter
from copy import deepcopy
from importlib import import_module

import pytest
from plain_games import EXAMPLES

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(EXAMPLES)
    azul, backgammon, cant_stop, othello, quoridor, samurai, stone_age = map(
        import_module,
        ["azul", "backgammon", "cant_stop", "othello", "quoridor", "samurai", "stone_age"],
    )
    leduc, lost_cities, spades = map(import_module, ["leduc", "lost_cities", "spades"])


class Dice:
    """Rolls the given faces in turn."""

    def __init__(self, *faces):
        self.faces = list(faces)

    def randint(self, _low, _high):
        return self.faces.pop(0)


def new(kind, **options):
    return kind(random.Random(0), **options)


def names(moves):
    return {str(move) for move in moves}


@pytest.mark.parametrize(
    ("kind", "bot"),
    [
        (azul.Azul, azul.greedy),
        (backgammon.Backgammon, backgammon.club_player),
        (cant_stop.CantStop, cant_stop.climber),
        (lost_cities.LostCities, lost_cities.prudent),
        (othello.Othello, othello.corners),
        (quoridor.Quoridor, quoridor.racer),
        (samurai.Samurai, samurai.daimyo),
        (stone_age.StoneAge, stone_age.elder),
    ],
)
def test_each_bot_plays_legal_moves_and_beats_random_play(kind, bot):
    wins = 0
    for seed in range(4):
        game, rng = kind(random.Random(seed)), random.Random(100 + seed)
        seat = seed % game.players
        while (scores := game.scores()) is None:
            moves = game.legal_moves()
            move = bot(deepcopy(game)) if game.player == seat else rng.choice(moves)
            assert move in moves and str(game)
            game.play(move)
        wins += scores[seat] == max(scores)
    assert wins >= 3


def test_azul_sends_the_rest_of_a_factory_to_the_centre_and_spare_tiles_to_the_floor():
    game, tile = new(azul.Azul), azul.Tile
    game.factories[0] = Counter({tile.RED: 3, tile.BLUE: 1})
    game.play(azul.Take(0, tile.RED, 1))
    assert game.centre == {tile.BLUE: 1} and game.boards[0].floor == 1
    game.play(azul.Take(None, tile.BLUE, 0))
    assert game.marker == 1 and game.boards[1].floor == 1


def test_azul_scores_both_runs_through_a_tile_less_the_floor():
    board = azul.Board(floor=3)
    board.wall[1][0] = board.wall[1][2] = board.wall[0][1] = True
    board.add(1, azul.Tile.BLUE, 2)  # to column 1, which makes 3 across and 2 down
    assert board.tile_wall() == {azul.Tile.BLUE: 1} and board.score == 3 + 2 - (1 + 1 + 2)
    assert not board.accepts(1, azul.Tile.BLUE)
    assert azul.Board(wall=[[True] * 5] * 5).bonus() == 5 * (2 + 7 + 10)


def backgammon_with(mine, theirs, dice):
    game = new(backgammon.Backgammon)
    game.sides = [tuple(side.get(point, 0) for point in range(26)) for side in (mine, theirs)]
    game.dice = dice
    return game


def test_backgammon_enters_from_the_bar_first_and_hits_a_blot():
    # Their 6 point is my 19, and their 3 is my 22. The 6 can be played only after the 3.
    game = backgammon_with({25: 1, 1: 14}, {6: 14, 3: 1}, (6, 3))
    assert game.legal_moves() == [((25, 22), (22, 16))]
    game.play(game.legal_moves()[0])
    assert game.sides[1][backgammon.BAR] == 1


def test_backgammon_plays_the_higher_die_if_only_one_fits_and_counts_a_gammon():
    game = backgammon_with({24: 1, 1: 14}, {12: 15}, (6, 5))  # my 13 is blocked
    assert game.legal_moves() == [((24, 18),)]
    game = backgammon_with({2: 1, 0: 14}, {12: 15}, (6, 5))
    game.play(game.legal_moves()[0])
    assert game.scores() == [2, -2]


def test_quoridor_jumps_a_pawn_and_goes_around_it_at_a_wall():
    game = new(quoridor.Quoridor)
    assert len(game.legal_moves()) == 3 + 2 * 6 * 6
    game.pawns = [quoridor.Square(2, 3), quoridor.Square(3, 3)]
    assert names(game.pawn_moves()) == {"d2", "c3", "e3", "d5"}
    game.play(quoridor.Wall(3, 3, quoridor.Lie.ACROSS))
    game.player = 0
    assert names(game.pawn_moves()) == {"d2", "c3", "e3", "c4", "e4"}


def test_quoridor_walls_neither_cross_nor_overlap_nor_shut_a_pawn_in():
    game = new(quoridor.Quoridor, size=3)
    game.play(quoridor.Wall(0, 0, quoridor.Lie.ACROSS))
    # b1v would shut in the pawn on b1. After b2v it could still get home down the c file, but the
    # pawn on b3 could not.
    assert names(game.wall_moves()) == {"a2h", "a2v", "b2h"}


def test_othello_opens_as_published_and_can_end_in_nine_moves():
    game = new(othello.Othello)
    assert game.legal_moves() == [(2, 3), (3, 2), (4, 5), (5, 4)]  # d3, c4, f5 and e6
    for column, row in ["e6", "f4", "e3", "f6", "g5", "d6", "e7", "f5", "c5"]:
        move = int(row) - 1, "abcdefgh".index(column)
        assert move in game.legal_moves()
        game.play(move)
    for _ in range(2):
        assert game.scores() is None and game.legal_moves() == ["pass"]
        game.play("pass")
    assert game.scores() == [13, 0]


def test_samurai_allows_one_tile_a_turn_besides_the_swift_ones():
    game, tile = new(samurai.Samurai), samurai.Tile
    on_board = Counter(caste for castes in game.figures.values() for caste in castes)
    assert on_board == dict.fromkeys(samurai.Caste, 7)
    game.hands[0] = [tile("rice", 2), tile("rice", 3), tile("ship", 1)]
    assert samurai.END_TURN not in game.legal_moves()
    game.play(samurai.Place(tile("rice", 2), (1, 4)))
    *placements, last = game.legal_moves()
    assert {(x.tile.kind, samurai.HEXES[x.at]) for x in placements} == {("ship", "~")}
    game.play(last)
    assert game.player == 1 and len(game.hands[0]) == 5


@pytest.mark.parametrize(
    ("tile", "captured", "aside"),
    [(("rice", 4), [1, 0], 0), (("samurai", 3), [0, 0], 1), (("helmet", 4), [0, 1], 0)],
)
def test_samurai_gives_a_surrounded_figure_to_the_greater_influence(tile, captured, aside):
    game, tile, rice = new(samurai.Samurai), samurai.Tile(*tile), samurai.Caste.RICE
    game.figures[1, 2] = [rice]  # a village, whose land is (1, 4) and (2, 3)
    game.placed = {(2, 3): (1, samurai.Tile("rice", 2)), (0, 1): (1, samurai.Tile("ship", 1))}
    game.hands[0] = [tile]
    game.play(samurai.Place(tile, (1, 4)))
    assert [own[rice] for own in game.captured] == captured and game.aside == aside


@pytest.mark.parametrize(
    ("first", "second", "scores"),
    [
        ((3, 3, 0), (2, 2, 7), [1, 0]),  # two castes against one
        ((1, 3, 2), (6, 1, 2), [0, 1]),  # a caste and 3 others each, and 6 in all against 9
        ((3, 2, 2), (1, 6, 2), [1, 0]),  # a caste each, and 4 other figures against 3
        ((4, 1, 2), (1, 4, 2), [1, 1]),
    ],
)
def test_samurai_is_won_by_castes_and_then_by_the_other_figures(first, second, scores):
    game = new(samurai.Samurai)
    game.captured = [dict(zip(samurai.Caste, own, strict=True)) for own in (first, second)]
    assert game.scores() is None
    game.aside = 4
    assert game.scores() == scores


def test_stone_age_has_less_room_for_two_players():
    game = new(stone_age.StoneAge)
    for place, people in [("wood", 2), ("hut", 2), ("field", 1), ("site 1", 1)]:
        game.play(stone_age.Send(place, people))
    assert {x.place for x in game.legal_moves()} == {"food", "brick", "stone", "gold", "site 2"}
    game = new(stone_age.StoneAge, players=4)
    game.play(stone_age.Send("wood", 5))
    assert [x.people for x in game.legal_moves() if x.place == "wood"] == [1, 2]


def test_stone_age_plays_a_round_with_a_new_tool_and_a_building():
    game = new(stone_age.StoneAge, rounds=1)
    first, second = game.tribes
    game.sites["site 1"] = stone_age.Site(("wood", "wood", "brick"), left=1)
    first.goods["brick"] = 1
    game.rng = Dice(1, 3, 4, 1, 2, 3, 4, 5)
    for place, people in [("toolmaker", 1), ("food", 5), ("wood", 3), ("site 1", 1)]:
        game.play(stone_age.Send(place, people))
    assert game.player == 0 and names(game.legal_moves()) == {"use no tools", "use tools 1"}
    game.play(stone_age.UseTools((1,)))  # (8 + 1) / 3 is 3 wood, of which the building takes 2
    assert (first.goods["food"], second.goods["food"]) == (12 - 5, 12 + 15 // 2 - 5)
    assert game.scores() == [3 + 3 + 4 + 1, 0]


def test_stone_age_feeds_with_fields_then_food_then_resources():
    fed, hungry = stone_age.Tribe(fields=1), stone_age.Tribe()
    for tribe in fed, hungry:
        tribe.goods |= {"food": 1, "wood": 2, "gold": 1}
        tribe.feed()
    assert (fed.score, fed.goods["food"], fed.resources) == (0, 0, 0)
    assert (hungry.score, hungry.goods["food"], hungry.resources) == (-10, 0, 3)


def test_cant_stop_uses_both_sums_if_there_are_runners_for_them():
    game = cant_stop.CantStop(Dice(1, 2, 3, 4))
    assert {x.columns for x in game.legal_moves()} == {(3, 7), (4, 6), (5, 5)}
    game.runners = {7: 1, 12: 1}
    assert {x.columns for x in game.legal_moves()} == {(3, 7), (4,), (6,), (5, 5)}
    game.owners = {5: 1, 3: 2}
    assert {x.columns for x in game.legal_moves()} == {(7,), (4,), (6,)}
    assert cant_stop.chance_of_any((7,)) == 834 / 1296


@pytest.mark.parametrize(("choice", "kept"), [("ROLL", 0), ("STOP", 2)])
def test_cant_stop_keeps_a_turns_gains_only_for_one_who_stops(choice, kept):
    game = cant_stop.CantStop(Dice(3, 3, 3, 3, *[1] * 8))
    game.runners = {7: 1, 8: 1}
    game.play(cant_stop.Climb((6, 6)))
    game.play(cant_stop.Choice[choice])
    assert game.markers[0][6] == kept and game.player == 1 and not game.runners


def test_cant_stop_is_won_with_a_third_column():
    game = cant_stop.CantStop(Dice(1, 1, 1, 1))
    game.owners, game.markers[0][2] = {6: 0, 7: 0, 8: 2}, 2
    assert game.legal_moves() == [cant_stop.Climb((2,))]  # the top is one step away
    game.play(cant_stop.Climb((2,)))
    assert game.scores() is None
    game.play(cant_stop.Choice.STOP)
    assert game.scores() == [3, 0, 1]


def test_an_expedition_costs_20_and_wagers_multiply_it():
    assert lost_cities.points([]) == 0
    assert lost_cities.points([0, 4, 6]) == -20
    assert lost_cities.points([0, 0, 2, 3, 5, 7, 8, 10]) == 15 * 3 + 20


def test_a_card_that_was_just_discarded_cannot_be_taken_back():
    game = new(lost_cities.LostCities)
    game.play(("discard", card := game.hands[0][0]))
    assert game.legal_moves() == [("draw",)]
    game.play(("draw",))
    game.play(next(move for move in sorted(game.legal_moves()) if move[0] == "play"))
    assert ("take", card.colour) in game.legal_moves()


def test_a_spade_trumps_and_a_side_scores_its_bids():
    assert spades.winning([("♥", 10), ("♥", 14), ("♠", 2), ("♦", 14)]) == 2
    game = new(spades.Spades)
    game.hands, game.bids, game.tricks = [set()] * 4, [3, 0, 2, 7], [4, 0, 3, 6]
    assert game.scores() == [52, 100 - 70, 52, 100 - 70]


def test_a_pair_takes_the_pot_in_leduc():
    game = new(leduc.Leduc)
    game.cards, game.table = [0, 2], 0
    for move in ("raise", "call", "call", "raise", "raise", "call"):
        game.play(move)
    assert game.scores() == [11, -11]
