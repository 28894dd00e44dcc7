"""Work that is shared among helper processes."""

import os
import time
from functools import partial

import psutil
import pytest
from lone_learners import untrained_for
from plain_games import EXAMPLES

import sparring
from sparring.games.catalog import game_settings
from sparring.play.matches import company
from sparring.runtime.seeds import stream
from sparring.runtime.shards import shared_out


@pytest.fixture(autouse=True)
def _helpers_start_at_once(monkeypatch):
    monkeypatch.setattr("sparring.runtime.shards.SECONDS_ALONE", 0)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def fail_elsewhere(parent, flag, failure, number):
    if os.getpid() == parent:
        return wait_for(flag.exists)
    flag.write_text(str(os.getpid()))
    if failure == "dies":
        os._exit(3)
    raise sparring.SparringError("The game broke.")


@pytest.mark.long
@pytest.mark.parametrize(
    ("failure", "message"), [("dies", "helper process ended with status 3"), ("raises", "broke")]
)
def test_a_helper_that_fails_is_told_of_and_is_gone(failure, message, tmp_path):
    work = partial(fail_elsewhere, os.getpid(), tmp_path / "flag", failure)
    with pytest.raises(sparring.SparringError, match=message):
        shared_out(work, 3, 1, {}, len)
    assert not psutil.pid_exists(int((tmp_path / "flag").read_text()))


@pytest.mark.long
@pytest.mark.parametrize("command", ["arena", "evaluate", "playtest"])
def test_results_are_the_same_whoever_plays_their_shards(monkeypatch, tmp_path, command):
    game, bot = f"{EXAMPLES}/leduc.py:Leduc", "mcts-10"
    with game_settings({"id": game}).open(1) as games:
        untrained_for(games, spread=0.3).save(policy := tmp_path / "policy.safetensors")
    commands = {
        "arena": lambda: sparring.arena(game, [f"{policy}@sims=8", bot], games=140),
        "evaluate": lambda: sparring.evaluate(bot, episodes=140, game=game),
        "playtest": lambda: sparring.playtest(game, "random", games=140),
    }
    own, earlier, had_helper = [], set(psutil.Process().children()), []

    def result(cores):
        monkeypatch.setattr(company, "cpu_count", lambda: cores)
        return commands[command]()

    def once_the_helper_is_done(*shard):
        own.append(shard)
        wait_for(lambda: had_helper.append(bool(helpers())) or (any(had_helper) and not helpers()))
        return stream(*shard)

    def helpers():
        return set(psutil.Process().children()) - earlier

    alone = result(1)
    monkeypatch.setattr(company, "stream", once_the_helper_is_done)  # each shard begins with it
    assert result(2) == alone and len(own) == 1
