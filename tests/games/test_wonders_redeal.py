"""A redeal of 7 Wonders keeps all that the mover knows, and depends on nothing else."""

from collections import Counter

import numpy as np
import pytest

import sparring
from sparring.games.builtin.wonders import state
from sparring.games.builtin.wonders.pieces import CARDS, FIRST_GUILD
from sparring.games.catalog import game_settings
from sparring.games.protocol import random_legal

pytestmark = pytest.mark.xdist_group("wonders")
HIDDEN = {"rng", "decks", "pile", "hand", "passed", "chosen", "payment", "played"}


def positions(players, count):
    """Yield a batch before each move of whole games, in which stages are built where possible."""
    games = game_settings({"id": "wonders", "players": players}).open(count)
    games.reset(games.everyone, games.everyone)
    rng, builder = np.random.default_rng(0), games.bot("builder", np.random.default_rng(1))
    while len(live := np.flatnonzero(games.turn.mask.any(axis=-1))):
        actions = np.full(count, -1)
        at_random = random_legal(rng, games.turn.mask[live])
        actions[live] = np.where(rng.random(len(live)) < 0.7, builder(live), at_random)
        yield games, live, actions
        games.step(actions)


def redealt(games, records, seed):
    slots = np.arange(len(records))
    games.simulator.load(records, slots, len(slots), seed)
    return games.simulator._slots.ravel().view(state.RECORD).copy()


def cards(counts):
    return Counter(np.arange(CARDS).repeat(counts).tolist())


@pytest.mark.long
@pytest.mark.parametrize("players", [3, 4, 7])
def test_it_shows_the_mover_the_same_and_forgets_what_was_hidden(players):
    phases, twin = set(), game_settings({"id": "wonders", "players": players}).open(1)
    for games, live, _ in positions(players, 12):
        real = games.records[live]
        other = redealt(games, real, 1)
        assert redealt(games, other, 2).tobytes() == redealt(games, real, 2).tobytes()
        for name in set(state.RECORD.names) - HIDDEN - {"first_to_choose"}:
            assert np.array_equal(other[name], real[name]), name
        assert np.array_equal(other["hand"].sum(axis=-1), real["hand"].sum(axis=-1))
        assert not other["chosen"].any() and not other["payment"].any()
        for game, record in zip(live, other, strict=True):
            twin.records[0] = record
            row, mask = twin.seen_from(0, record["player"])
            assert np.array_equal(row, games.turn.observation[0][game])
            assert np.array_equal(mask, games.turn.mask[game])
        phases.update(real["phase"].tolist())
    assert players == 3 or phases == {state.CHOOSING, state.SEVENTH, state.SEARCHING}


def test_a_hand_that_was_passed_on_holds_only_cards_that_it_held_and_that_were_not_built():
    passed, changed = {}, 0  # by age, turn and seat: what was left of its hand, and what it built
    for games, _, (action,) in positions(5, 1):
        real = games.records[0]
        age, turn, seat = (int(real[name]) for name in ("age", "turn", "player"))
        if real["phase"] != state.CHOOSING:
            continue
        (other,), way = redealt(games, games.records, turn), -1 if age == 1 else 1
        for passes in range(1, min(turn, 4) + 1):
            possible, _ = passed[age, turn - passes, seat]
            for k in range(1, passes):
                possible = possible - passed[age, turn - passes + k, (seat + way * k) % 5][1]
            assert cards(other["hand"][(seat + way * passes) % 5]) <= possible
        changed += not np.array_equal(other["hand"], real["hand"])
        card = Counter([action % CARDS])
        is_shown = action // CARDS in (state.BUILD, state.FREE)
        passed[age, turn, seat] = cards(real["hand"][seat]) - card, card if is_shown else Counter()
    assert changed > 60


def test_each_unseen_guild_is_as_likely_and_no_card_is_lost():
    games = next(games for games, *_ in positions(4, 1) if games.records["age"][0] == 2)
    real, others = games.records[0], redealt(games, games.records.repeat(2000), 0)
    in_hands, own = others["hand"].sum(axis=1), real["hand"][0, FIRST_GUILD:]
    assert (in_hands == real["hand"].sum(axis=0))[:, :FIRST_GUILD].all()
    share = (6 - own.sum()) / (10 - own.sum())  # 6 of the 10 guilds are in a game of four
    assert in_hands[:, FIRST_GUILD:].mean(axis=0) == pytest.approx(
        own + (1 - own) * share, abs=0.04
    )


def test_those_who_had_chosen_choose_again_and_the_game_goes_on_to_its_end():
    games = next(games for games, *_ in positions(4, 1) if games.turn.player[0] == 2)
    simulator, slot, rng = games.simulator, np.zeros(1, int), np.random.default_rng(0)
    simulator.load(games.records, slot, 1, 0)
    mask, order = games.turn.mask, []
    while mask.any():
        steps = simulator.step(slot, random_legal(rng, mask), slot)
        mask, order = steps.mask, [*order, int(steps.player[0])]
    assert order[:8] == [3, 0, 1, 0, 1, 2, 3, 0]
    totals = simulator._slots.ravel().view(state.RECORD)["points"][0, :4].sum(axis=-1)
    assert steps.reward[0, :4].argmax() == totals.argmax()


@pytest.mark.long
def test_mcts_beats_three_random_players():
    result = sparring.arena("wonders", ["mcts-40", *["random"] * 3], games=12, seed=0)
    assert result["players"][0]["win_share"] > 0.5 and "sees_all" not in result["players"][0]
