"""No stop loses a live game, and what is kept of it opens no seat."""

import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import plain_games
import pytest
from helpers import SPARRING
from tables import BRISCOLA, TIC_TAC_TOE, Client, serving

from sparring.play.matches.journal import Journal, folder_for
from sparring.web import lobby

pytestmark = pytest.mark.xdist_group("search")


@pytest.fixture
def port(monkeypatch):
    monkeypatch.setattr(lobby, "PAUSE_SECONDS", 0)
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def kept_files():
    return list(Path(os.environ["SPARRING_STATE"]).rglob("*.jsonl"))


@contextmanager
def killed_afterwards(port):
    words = [*SPARRING, "play", BRISCOLA, "human", "human", "--web", "--port", str(port)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield [re.search(r"seat/(\S+)", child.stdout.readline())[1] for _ in range(2)]
        finally:
            child.kill()


@pytest.mark.long
def test_a_killed_server_comes_back_with_the_same_links_and_has_stored_none(port):
    server = SimpleNamespace(address=f"http://127.0.0.1:{port}/")
    with killed_afterwards(port) as links:
        for client in (clients := [Client(server, link) for link in links]):
            client.play(client.state["moves"][0]["name"])
        before = [client.state for client in clients]
    (file,) = kept_files()
    assert not any(link in file.read_text() for link in links)
    assert os.name == "nt" or file.parent.stat().st_mode & 0o077 == 0
    stored = re.findall(r"[0-9a-f]{64}", file.read_text())
    file.write_text(file.read_text() + '{"seat": 0, "act')  # as a power cut may leave it
    with killed_afterwards(port) as new_links:
        assert [Client(server, link).state for link in [*links, *new_links]] == before * 2
        assert [Client(server, digest).look().status_code for digest in stored] == [404, 404]


def test_every_table_comes_back_with_its_seat_its_level_and_its_undone_moves(port):
    with serving(TIC_TAC_TOE, "human", "mcts-10", port=port) as server:
        one, other, _ = clients = [Client(server) for _ in range(3)]
        one.ask("new", seat=1, level=3)
        for client in (one, other, other):
            client.play(client.until(lambda state: state["moves"])["moves"][0]["name"])
        other.until(lambda state: state["moves"])
        other.ask("undo")
        before = [client.until(lambda state: state["moves"]) for client in clients]
    with serving(TIC_TAC_TOE, "human", "mcts-10", port=port) as server:
        again = [Client(server, client.path) for client in clients]
        assert [client.state for client in again] == before
        assert again[0].play(before[0]["moves"][0]["name"]).status_code == 200


def test_a_table_that_made_room_for_another_is_not_lost(port, monkeypatch):
    monkeypatch.setattr(lobby, "MOST_TABLES", 1)
    for limit in ("_IDLE_SECONDS_MID_GAME", "_IDLE_SECONDS_OTHERWISE"):
        monkeypatch.setattr(lobby, limit, 0)
    with serving(TIC_TAC_TOE, "human", "random") as server:
        (client := Client(server)).play("b2")
        before = client.until(lambda state: state["moves"])
        assert not Client(server).state["log"] and client.state == before


def test_a_game_that_cannot_be_played_again_is_left_as_it_was(port, capsys):
    with serving(TIC_TAC_TOE, "human", "human", port=port) as server:
        Client(server, server.links[0]).play("b2")
    (file,) = kept_files()
    file.write_text(text := file.read_text().replace("(1, 1)", "(7, 7)"))
    with serving(TIC_TAC_TOE, "human", "human", port=port) as again:
        assert "has failed" in Client(again, server.links[0]).state["status"]
    assert "no longer allow its moves" in capsys.readouterr().err and file.read_text() == text


def test_a_game_that_was_left_in_the_terminal_goes_on(cli, monkeypatch):
    words = "play", f"{plain_games.__file__}:Nim", "human", "human", "game.options.stones=4"
    assert "no unfinished game" in cli(*words, "--resume")[2]
    typed = iter(["two", "quit", "two"])
    monkeypatch.setattr("builtins.input", lambda _: next(typed))
    assert "add --resume" in cli(*words)[1]
    assert "Seat 2, human: 10, wins" in cli(*words, "--resume")[1] and not kept_files()


def test_a_game_that_was_left_a_month_ago_is_deleted():
    old, new = (Journal(folder_for("a") / f"{name}.jsonl") for name in ("old", "new"))
    for journal, days in ((old, 31), (new, 29)):
        journal.keep({"deal": 0}, [])
        os.utime(journal.path, (time.time() - days * 86_400,) * 2)
    folder_for("another command")
    assert kept_files() == [new.path]
