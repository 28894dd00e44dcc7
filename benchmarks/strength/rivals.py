"""The games for several players that are measured, and whom each policy meets."""

from benchmarks.records import Benchmark, Case
from benchmarks.strength.matches import ITSELF, Match, case, measure, table

GRHINO = "benchmarks/strength/grhino.py:level_1"
OPTIMAL_PIG = "benchmarks/strength/optimal_pig.py:optimal"
_DEFAULTS = "The defaults"


def _example(file: str, name: str) -> str:
    return f"examples/{file}.py:{name}"


def _against_its_bot(file: str, name: str, bot: str, tuned: str, sims: int, seats: int = 2) -> Case:
    match = Match(_example(file, bot), 200, f"sims={sims}", seats)
    return case(_example(file, name), tuned, match)


BOARD_GAMES = Benchmark(
    "board-games",
    measure,
    {
        "azul": _against_its_bot("azul", "Azul", "greedy", _DEFAULTS, 32),
        "backgammon": _against_its_bot("backgammon", "Backgammon", "club_player", _DEFAULTS, 64),
        "othello": case(
            _example("othello", "Othello"), _DEFAULTS, Match(GRHINO, 200, "sims=64", opening=4)
        ),
        "quoridor": case(
            _example("quoridor", "Quoridor"),
            _DEFAULTS,
            Match(_example("quoridor", "runner"), 200, "sims=16", opening=2),
            Match(_example("quoridor", "racer"), 100, "sims=16", opening=2),
        ),
        "stone-age": _against_its_bot("stone_age", "StoneAge", "elder", "Nothing", 32),
        "cant-stop": _against_its_bot("cant_stop", "CantStop", "climber", "Nothing", 32, seats=3),
    },
    table,
)


def _cards(file: str, name: str, bot: str) -> Case:
    return case(_example(file, name), _DEFAULTS, Match(_example(file, bot), 2000, "sims=0"))


CARD_GAMES = Benchmark(
    "card-games",
    measure,
    {
        "briscola": _cards("briscola", "Briscola", "thrifty"),
        "spades": _cards("spades", "Spades", "steady"),
        "lost-cities": _cards("lost_cities", "LostCities", "prudent"),
        "masquerade": case(
            _example("masquerade", "Masquerade"),
            "Nothing",
            Match(_example("masquerade", "careful"), 6000, "sims=0", seats=3),
        ),
    },
    table,
)


def _in_connect_four(bot: str, sims: int) -> Match:
    return Match(bot, 400, f"sims={sims}", opening=2)


SMALL_GAMES = Benchmark(
    "small-games",
    measure,
    {
        "connect-four": case(
            "connect-four",
            "The recipe",
            _in_connect_four("openspiel-mcts-1000", 200),
            _in_connect_four("openspiel-mcts-1000", 0),
        ),
        "connect-four-dqn": case(
            "connect-four-dqn", "The recipe", _in_connect_four("openspiel-mcts-1000", 0)
        ),
        "pig": case(_example("pig", "Pig"), _DEFAULTS, Match(OPTIMAL_PIG, 4000, "sims=0")),
    },
    table,
)
_LEVELS = [Match("random", 200, "level=1", opening=2)] + [
    Match(f"{ITSELF}@level={level - 3}", 200, f"level={level}", opening=2) for level in (4, 7, 10)
]
LEVELS = Benchmark(
    "levels",
    measure,
    {
        "connect-four": case(
            _example("connect_four", "ConnectFour") + " steps=100000", "The levels", *_LEVELS
        )
    },
    table,
)
