"""A bundle's own program against Sparring: the same inputs, the same moves, and nothing of ours."""

import ast
import copy
import json
import random
import runpy
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import plain_games
import pytest
from helpers import DATA
from lone_learners import untrained_for
from plain_games import EXAMPLES, Card, Suit
from styled_games import Heaps

import sparring
from sparring.export.bundle import files, opponent
from sparring.export.bundle.source import standalone_source
from sparring.export.to_onnx import halving
from sparring.games.catalog import game_settings
from sparring.games.plain.encoding import Encoding
from sparring.games.plain.inference import schema_of
from sparring.games.plain.sheet import Sheet

pytestmark = pytest.mark.xdist_group("search")

WITHOUT_US = """
import random, sys
sys.modules.update(dict.fromkeys(["sparring", "jax", "numba", "onnx", "scipy", "gymnasium"]))
sys.path[:0] = sys.argv[1:]
from opponent import Opponent
from stairs import Stairs
game, opponent = Stairs(random.SystemRandom()), Opponent()
while game.scores() is None:
    game.play(opponent.choose(game, level=7 + 3 * game.player))
print("over")
"""


@pytest.fixture
def one_walker(monkeypatch):
    """Make the policy run one simulation at a time, as a bundle does."""
    monkeypatch.setattr("sparring.search.tree_search.batched", lambda rule, *_: rule)


def bundled(game, folder="bundle", **kind):
    settings = game_settings({"id": game})
    with settings.open(1) as games:
        policy = untrained_for(games, spread=0.3, **kind)
    sparring.export(policy, folder, bundle=True)
    return policy, runpy.run_path(f"{folder}/opponent.py")["Opponent"](), settings.plain_rules()


def test_it_plays_where_neither_sparring_nor_jax_can_be_imported(cli):
    assert cli("export", DATA / "format-2/alphazero", "--bundle", "--out", "a/b")[:2] == (
        0,
        "a/b\n",
    )
    source = (DATA.parent / "stored_games.py").read_text()
    Path("stairs.py").write_text(
        source[source.index("class Stairs") : source.index("class Auction")]
    )
    result = subprocess.run([sys.executable, "-c", WITHOUT_US, "a/b", "."], capture_output=True)
    assert (result.stdout.strip(), result.stderr) == (b"over", b"")


class Piece(NamedTuple):
    x: int
    y: int
    what: object


def observation(rng, is_strange):
    """One of every kind of part. A strange one holds what the others never do."""
    kinds, side = "ab.?!"[: 3 + 2 * is_strange], 3 + is_strange * rng.randrange(2)
    return {
        "grid": ["".join(rng.choices(kinds, k=side)) for _ in range(3)],
        "places": {(rng.randrange(4), rng.randrange(side + 1)): rng.choice(kinds)},
        "array": np.array([[rng.random() for _ in range(3)] for _ in range(3)]),
        "hand": {Card(rng.randrange(3 + 9 * is_strange), rng.choice(list(Suit))) for _ in range(2)},
        "history": [
            (rng.choice(kinds), rng.random() < 0.5) for _ in range(rng.randrange(side * 2))
        ],
        "row": [rng.randrange(side) - 1 for _ in range(6)],
        "either": rng.choice([None, 2.5, [1, 2], {"x": 1}, *["new", {3}] * is_strange]),
        "bits": rng.getrandbits(40 + 20 * is_strange),
        "last": rng.choice([Piece(9, 9, []), Card(1, Suit.RED)]),
        "sparse": {rng.choice(kinds): rng.randrange(50) for _ in range(2)},
        "pieces": [Piece(rng.randrange(side), rng.randrange(3), rng.choice(kinds)) for _ in kinds],
        "trail": [Piece(rng.randrange(side), n, 20.5 * n) for n in range(rng.randrange(side + 1))],
    }


def test_its_encoding_is_sparrings_also_for_what_was_never_met():
    rng = random.Random(0)
    schema = schema_of([observation(rng, False) for _ in range(300)])
    stored = {"seats": 2, "observation": schema, "moves": ["1", "'a'", "(0, 1)"], "actions": 7}
    encoding = Encoding(json.dumps(stored))
    for n in range(200):
        encoding.write(seen := observation(rng, n % 2), sheet := Sheet())
        assert opponent.encode(schema, seen) == pytest.approx(sheet.rows(encoding.size)[0])


@pytest.mark.long
@pytest.mark.parametrize("name", ["tictactoe.py:TicTacToe", "isolation.py:Isolation"])
@pytest.mark.usefixtures("one_walker")
def test_its_search_picks_the_policys_moves(name):
    (policy, bundle, rules), rng = bundled(f"{EXAMPLES}/{name}", plans=True), random.Random(0)
    agreements = []
    while len(agreements) < 60:
        game = rules.new_game(0)
        while game.scores() is None:
            sims, before = rng.choice([0, 8, 40, None]), copy.deepcopy(vars(game))
            agreements.append(bundle.choose(game, sims) == policy.choose(game, sims))
            assert vars(game) == before
            game.play(rng.choice(sorted(game.legal_moves())))
    assert np.mean(agreements) >= 0.97  # rounding may tip a close choice


@pytest.mark.long
def test_its_levels_choose_as_the_policys_do():
    policy, bundle, rules = bundled(f"{EXAMPLES}/tictactoe.py:TicTacToe", plans=True)
    (game := rules.new_game(0)).play((0, 0))
    for level in (2, 6, 8):
        ours, theirs = (
            Counter(x.choose(game, level=level, seed=seed) for seed in range(200))
            for x in (policy, bundle)
        )
        assert (ours - theirs).total() < 40 and len(ours) > (level < 8)


class Boxed:
    """The generator lies within another object, and the next draw decides the game."""

    players, hidden_information, player = 1, False, 0

    def __init__(self, rng):
        self.box, self.won = {"dice": [rng]}, None

    def legal_moves(self):
        return ["sure", "risk"]

    def play(self, move):
        self.won = 0.3 if move == "sure" else float(self.box["dice"][0].random() < 0.5)

    def scores(self):
        return self.won

    def observe(self, player):
        return 0


@pytest.mark.long
def test_its_search_weighs_luck_and_never_knows_the_real_draw():
    _, bundle, _ = bundled(Boxed, plans=True)
    for seed in range(8):
        state = (rng := random.Random(seed)).getstate()
        assert bundle.choose(Boxed(rng), 600, seed=0) == "risk" and rng.getstate() == state


@pytest.mark.long
def test_in_a_hidden_game_it_searches_only_redeals():
    _, bundle, rules = bundled(f"{EXAMPLES}/briscola.py:Briscola")
    game = rules.new_game(0)
    for _ in range(28):
        game.play(min(game.legal_moves()))
    (other := copy.deepcopy(game)).resample(game.player)
    assert other.hands != game.hands
    for seed in range(5):
        assert bundle.choose(game, 24, seed=seed) == bundle.choose(other, 24, seed=seed)
    while len(game.hands[game.player]) > 2 or game.led is None:
        game.play(min(game.legal_moves()))
    assert bundle.choose(game, seconds=0.05) in game.legal_moves()


@pytest.mark.long
def test_its_search_in_a_hidden_game_makes_the_policys_moves(monkeypatch):
    policy, bundle, rules = bundled(f"{EXAMPLES}/briscola.py:Briscola")
    monkeypatch.setattr(policy, "_generator", np.random.default_rng)
    for seed in range(4):
        game = rules.new_game(seed)
        for ply in range(40):
            if ply >= 30:
                assert bundle.choose(game, 32, seed=ply) == policy.choose(game, 32, seed=ply)
            game.play(min(game.legal_moves()))


@pytest.mark.usefixtures("one_walker")
def test_it_plays_games_in_any_style_as_the_policy_does():
    options = {"state": "InClosures", "moves": "live pieces"}
    policy, bundle, rules = bundled(partial(Heaps, **options), plans=True)
    for game in map(rules.new_game, range(6)):
        assert bundle.choose(game, 60) == policy.choose(game, 60)


def test_no_two_of_its_parts_use_one_name():
    body = ast.parse(standalone_source(Path(opponent.__file__))).body
    targets = (
        x for node in body if isinstance(node, ast.Assign) for x in ast.walk(node.targets[0])
    )
    names = [x.id for x in targets if isinstance(x, ast.Name)]
    names += [node.name for node in body if hasattr(node, "name")]
    assert [name for name, count in Counter(names).items() if count > 1] == []


@pytest.mark.long
def test_a_large_network_is_halved_and_plays_alike(monkeypatch):
    game = f"{EXAMPLES}/briscola.py:Briscola"
    _, whole, rules = bundled(game, "whole")
    monkeypatch.setattr(files, "LARGEST_MODEL", 0)
    monkeypatch.setattr(halving, "_FEWEST_WEIGHTS", 100)
    _, halved, _ = bundled(game, "halved")
    sizes = [Path(folder, "model.onnx").stat().st_size for folder in ("whole", "halved")]
    logits = [x.evaluate(x.read(rules.new_game(0)))[0] for x in (whole, halved)]
    assert sizes[1] < 0.85 * sizes[0] and logits[1] == pytest.approx(logits[0], abs=0.02)


@pytest.mark.long
def test_mistakes_are_explained_and_nothing_is_overwritten():
    policy, bundle, rules = bundled(f"{plain_games.__file__}:HighCard")
    for options, message in [
        ({"level": 0}, "level is a whole number from 1 to 10"),
        ({"sims": 8, "seconds": 1}, "not both"),
        ({"sims": 8}, "has no resample"),
    ]:
        with pytest.raises(ValueError, match=message):
            bundle.choose(rules.new_game(0), **options)
    sparring.export(policy, "bundle", bundle=True)  # over itself
    for name, change in (("model.onnx", b"\0"), ("encoding.json", None)):
        original = (file := Path("bundle", name)).read_bytes()
        file.write_bytes(original + change if change else original.replace(b"true", b"false"))
        with pytest.raises(sparring.SparringError, match=f"{name} may hold changes of yours"):
            sparring.export(policy, "bundle", bundle=True)
        file.write_bytes(original)
    Path("bundle/encoding.json").unlink()  # as a full disk may leave it
    sparring.export(policy, "bundle", bundle=True)
    Path("bundle/opponent.py").write_text("mine")
    for source, folder, message in [
        (policy, "bundle", "opponent.py may hold changes of yours"),
        (policy, "a.onnx", "name a folder"),
        (DATA / "format-2/mmd", "other", "plays a game in plain Python"),
    ]:
        with pytest.raises(sparring.SparringError, match=message):
            sparring.export(source, folder, bundle=True)
    assert Path("bundle/opponent.py").read_text() == "mine"
