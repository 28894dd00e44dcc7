"""The server, over real sockets: its guards, its answers, and what each seat is sent."""

import json
import re
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import plain_games
import psutil
import pytest
from helpers import DATA, SPARRING, assert_listens_on_loopback
from plain_games import EXAMPLES
from tables import BRISCOLA, HERE, TIC_TAC_TOE, Client, serving

import sparring
from sparring.games.catalog import game_settings
from sparring.play.matches.saved_games import SavedGame
from sparring.web import lobby
from sparring.web.app import LARGEST_BODY

pytestmark = pytest.mark.xdist_group("search")
NIM, SECRETS = f"{plain_games.__file__}:Nim", f"{HERE}:Secrets"


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(lobby, "PAUSE_SECONDS", 0)


def test_the_command_listens_on_loopback_prints_a_link_each_and_ends_at_ctrl_c():
    words = [*SPARRING, "play", TIC_TAC_TOE, "human", "human", "--web", "--port", "0"]
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as child:
        try:
            lines = [child.stdout.readline() for _ in range(2)]
            links = [
                re.fullmatch(r"Seat \d: (http://127.0.0.1:\d+/)seat/([\w-]{22})\n", x)
                for x in lines
            ]
            server = SimpleNamespace(address=links[0][1])
            assert [Client(server, link[2]).state["seat"] for link in links] == [0, 1]
            assert_listens_on_loopback([psutil.Process(child.pid)], at_least=1)
        finally:
            child.send_signal(signal.SIGINT)
        assert child.wait(30) == -signal.SIGINT and not child.stderr.read()


def test_other_sites_wrong_links_and_large_requests_are_refused():
    with serving(TIC_TAC_TOE, "human", "human") as server:
        one, other = (Client(server, link) for link in server.links)
        http, before, move = one.http, one.state, {"ticket": one.state["ticket"], "action": 0}
        for path in ("", "page/main.js", one.path):
            assert http.get(path, headers={"Host": "example.test"}).status_code == 400
            assert http.get(path, headers={"Host": "localhost"}).status_code == 200
        for origin in ("http://example.test", "null", "http://127.0.0.1:1"):
            assert http.get(one.path, headers={"Origin": origin}).status_code == 403
            assert (
                http.post(f"{one.path}/move", json=move, headers={"Origin": origin}).status_code
                == 403
            )
        assert http.get(one.path[:-1]).status_code == 404
        assert http.post("api/tables").status_code == 403  # it would hand a seat to anybody
        large = httpx.Request("POST", "/", json=move | {"x": " " * LARGEST_BODY}).content
        for content in (large, iter([large])):  # the second declares no length
            assert http.post(f"{one.path}/move", content=content).status_code == 413
        for content in (b"", b"[1]", b"\xff", b"[" * 1000):
            assert http.post(f"{one.path}/move", content=content).status_code == 400
        assert one.state == before
        assert other.path.rpartition("/")[2] not in one.look().text
        assert "default-src 'none'" in http.get("").headers["Content-Security-Policy"]


def test_an_illegal_repeated_or_stale_move_is_explained_and_changes_nothing():
    with serving(TIC_TAC_TOE, "human", "human") as server:
        one, other = (Client(server, link) for link in server.links)
        move = {"ticket": one.state["ticket"], "action": 4}
        with ThreadPoolExecutor(4) as threads:
            answers = threads.map(lambda _: one.http.post(f"{one.path}/move", json=move), range(4))
            assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]
        assert one.ask("move", action=0).json()["error"] == "It is not your turn."
        other.play("a1")
        before = one.state, other.state
        assert "earlier position" in one.ask("move", **move | {"action": 8}).json()["error"]
        for action in (4, -1, 99, "8", True, 8.0, None, [8]):
            assert "is not a legal move" in one.ask("move", action=action).json()["error"]
        assert "against the computer" in one.ask("undo").json()["error"]
        assert "until the game is over" in one.ask("review").json()["error"]
        assert one.ask("step").status_code == 409 and (one.state, other.state) == before

        assert one.ask("new").json()["log"]  # one person cannot end the other's game
        assert other.ask("new").json()["log"] == []
        assert (one.state["seat"], other.state["seat"]) == (1, 0)


def all_sent_to_the_guesser(*burials):
    with serving(SECRETS, "human", "human", options={"burials": len(burials)}) as server:
        guesser, burier = (Client(server, link) for link in server.links)
        sent = [guesser.play("pass")]
        for card in burials:
            sent += [guesser.look(), *map(guesser.ask, ("hint", "undo", "review"))]
            burier.play(f"bury {card}")
        sent += [guesser.look(), *map(guesser.ask, ("hint", "undo", "review"))]
        log = guesser.play("guess ruby").json()["log"]
    assert [move["name"] for move in log[1:-1]] == [
        f"bury {card}" for card in burials
    ]  # at the end
    return list(dict.fromkeys((x.content, x.headers.get("X-Version")) for x in sent))


def test_a_seat_is_sent_the_same_bytes_whatever_the_other_did_in_secret():
    sent = all_sent_to_the_guesser("ruby")
    assert (
        sent == all_sent_to_the_guesser("opal") == all_sent_to_the_guesser("opal", "opal", "ruby")
    )
    assert [x["chance"] for x in json.loads(sent[-1][0])["moves"]] == pytest.approx(
        [0.5] * 2, abs=0.1
    )


@pytest.mark.long
def test_in_7_wonders_neither_hands_nor_choices_reach_another_seat():
    seen = []
    for choice in (0, -1):
        with serving("wonders", "human", "human", "human") as server:
            clients = [Client(server, link) for link in server.links]
            first, second, _ = clients
            first.play(first.state["moves"][choice]["name"])
            seen.append(second.ask("hint").text)
            hands = [{x["text"] for x in c.state["parts"][1]["cards"]} for c in (first, second)]
            secret = hands[0] - hands[1]
            assert secret and not any(f'"{card}"' in seen[-1] for card in secret)
    assert seen[0] == seen[1]


def test_a_games_error_goes_to_the_terminal_and_not_to_the_browser(capsys):
    with serving(SECRETS, "human", "random") as server:
        client = Client(server)
        client.play("pass")
        client.until(lambda state: state["moves"])
        Path("fail").touch()
        answer = client.play("guess ruby")
        assert "has failed" in answer.json()["status"] and "buried" not in answer.text
        assert "the buried card is" in capsys.readouterr().err
        assert client.ask("new").json()["status"] == "Your move"


def test_undo_hint_and_review_in_nim():
    with serving(
        NIM, "human", f"{plain_games.__file__}:perfect_nim", options={"stones": 7}
    ) as server:
        client = Client(server)
        start, hinted = client.state, client.ask("hint").json()
        assert {move["name"]: move["chance"] for move in hinted["moves"]} == {"one": 1, "two": 0}
        client.play("two")
        assert len(client.until(lambda state: state["moves"])["log"]) == 2
        assert client.ask("undo").json() | {"ticket": 0} == start | {"ticket": 0}
        client.play("one")
        taken = client.until(lambda state: state["moves"])["log"][-1]["name"]
        client.play(taken)  # where the other move would have won
        while not client.until(lambda state: state["moves"] or state["isOver"])["isOver"]:
            client.play("one")
        client.ask("review")
        review = client.until(lambda state: "moves" in state["review"])["review"]
        assert review["verdict"].startswith("The game was lost at move 3.")


def test_no_undo_lets_a_person_know_the_dice_and_a_policy_gives_hints_at_any_level():
    run, game = DATA / "format-2/alphazero", f"{DATA.parent}/stored_games.py:Stairs"
    with serving(game, "human", f"{run}@level=2") as server:
        client = Client(server)
        assert client.ask("hint").json()["measure"] == "search"
        client.play("two")
        assert "Luck has been drawn" in client.ask("undo").json()["error"]
        assert (
            client.ask("new", level=11).status_code == client.ask("new", seat=2).status_code == 422
        )
        assert client.ask("new", seat=1, level=9).json()["players"] == [
            "the agent, level 9",
            "a person",
        ]


def test_tables_are_limited_and_a_long_think_stalls_only_its_own(monkeypatch):
    monkeypatch.setattr(lobby, "MOST_TABLES", 3)
    has_begun, may_end = threading.Event(), threading.Event()

    def slow_at_first(game):
        if not has_begun.is_set():
            has_begun.set()
            while not may_end.is_set():  # it keeps Python busy, as a search does
                sum(range(1000))
        return game.legal_moves()[0]

    with serving(TIC_TAC_TOE, "human", slow_at_first) as server:
        try:
            slow, quick, _ = (Client(server) for _ in range(3))
            slow.play("b2")
            assert has_begun.wait(60)
            quick.play("b2")
            assert len(quick.until(lambda state: state["moves"])["log"]) == 2
            assert slow.state["status"] == "Seat 2 is thinking"
        finally:
            may_end.set()
        assert "All 3 tables are in use" in quick.http.post("api/tables").json()["error"]
        monkeypatch.setattr(lobby, "_IDLE_SECONDS_OTHERWISE", 0)
        assert Client(server).state["moves"]  # in place of the one where nobody has moved
        assert len(slow.until(lambda state: state["moves"])["log"]) == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([TIC_TAC_TOE, "human", "--web"], "is for 2 players, not 1"),
        ([TIC_TAC_TOE, "--web"], "Name a player for each seat"),
        ([TIC_TAC_TOE, "human", "random", "--port", "1"], "add --web"),
        ([TIC_TAC_TOE, "human", "random", "--web", "--port", "70000"], "from 0 to 65535"),
        (["openspiel:liars_dice", "human", "mcts", "--web"], "mcts cannot search this game"),
    ],
)
def test_mistakes_are_refused_before_anything_is_served(cli, words, message):
    status, _, errors = cli("play", *words)
    assert status == 2 and message in errors


def test_silent_connections_give_way_to_a_player(monkeypatch):
    monkeypatch.setattr("sparring.web.server.MOST_CONNECTIONS", 8)
    with serving(TIC_TAC_TOE, "human", "random") as server, ExitStack() as opened:
        address = "127.0.0.1", httpx.URL(server.address).port
        silent = [opened.enter_context(socket.create_connection(address, 30)) for _ in range(20)]
        assert Client(server).state["moves"]
        with suppress(ConnectionResetError):
            assert silent[0].recv(1) == b""


def test_a_hint_in_poker_is_in_chips():
    with serving("openspiel:leduc_poker", "human", "random") as server:
        (client := Client(server)).ask("hint")
        state = client.until(lambda state: state["measure"])
    assert state["stakes"] > 1 and all("chance" in move for move in state["moves"])


def test_a_port_that_is_taken_is_named():
    with serving(f"{EXAMPLES}/pig.py:Pig", "human", "random") as server:
        port = httpx.URL(server.address).port
        with pytest.raises(
            sparring.SparringError, match=f"Cannot listen on 127.0.0.1, port {port}"
        ):
            type(server)(server._lobby._setup, None, port)


def test_a_finished_game_is_saved_and_replays():
    with serving(f"{HERE}:Secrets", "human", "random", save=Path("kept")) as server:
        client = Client(server)
        client.play("pass")
        assert not list(Path("kept").iterdir())
        client.play("guess opal")
    (saved,) = map(SavedGame.read, Path("kept").iterdir())
    with game_settings({"id": f"{HERE}:Secrets"}).open(1) as games:
        assert [seat for seat, _ in saved.replay(games)] == [0, 1, 0]
    assert saved.people == (0,) and saved.moves[-1].name == "guess opal"


def test_a_save_that_fails_costs_no_result(capsys):
    with serving(SECRETS, "human", "random", save=Path("kept")) as server:
        Path("kept").rmdir()
        Path("kept").touch()
        (client := Client(server)).play("pass")
        state = client.play("guess opal").json()
    assert "win" in state["status"] and "could not be saved" in state["trouble"]
    assert "Cannot write" in capsys.readouterr().err


def test_a_bot_that_would_see_what_is_hidden_is_refused_at_the_start(cli):
    game, bot = (f"{plain_games.__file__}:{name}" for name in ("HighCard", "perfect_nim"))
    status, _, errors = cli("play", game, "human", bot, "--web")
    assert status == 2 and "Give the game a resample" in errors


def test_answers_do_not_wait_for_an_acknowledgement():
    with serving(TIC_TAC_TOE, "human", "human") as server:
        (client := Client(server, server.links[0])).look()
        (connection,) = server._uvicorn.server_state.connections
        own = connection.transport.get_extra_info("socket")
        assert own.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY) and client.state


def test_without_any_code_a_seat_is_told_what_changed_in_its_view():
    with serving(f"{plain_games.__file__}:Nim", "human", "human", options={"stones": 7}) as server:
        one, other = (Client(server, link) for link in server.links)
        one.play("two")
        (entry,) = other.state["log"]
    assert entry["name"] == "two" and "5" in entry["events"][0]


def test_a_game_tells_each_seat_only_its_own_events():
    with serving(BRISCOLA, "human", "human") as server:
        clients = [Client(server, link) for link in server.links]
        for client in clients:
            client.play(client.state["moves"][0]["name"])
        ours, theirs = (client.state["log"][-1]["events"] for client in clients)
        assert {ours[0][:8], theirs[0][:8]} in ({"You took", "Seat 1 t"}, {"You took", "Seat 2 t"})
        assert ours[1].startswith("You drew") and ours[1][9:-1] not in clients[1].look().text


@pytest.mark.long
def test_in_7_wonders_people_choose_at_once_and_learn_of_it_together():
    with serving("wonders", "human", "human", "human") as server:
        clients = [Client(server, link) for link in server.links]
        before = clients[0].look().content
        for client in clients[:0:-1]:
            state = client.play(client.state["moves"][0]["name"]).json()
            assert not state["moves"] and len(state["log"]) == 1
            assert client.ask("move", action=0).status_code == 409
        assert clients[0].look().content == before
        clients[0].play(clients[0].state["moves"][0]["name"])
        for _ in range(5):
            for client in clients:
                client.play(client.state["moves"][-1]["name"])  # a sale
        events = [event for entry in clients[0].state["log"] for event in entry["events"]]
    assert events.count("Seat 2 sold a card.") == 5 and events[-1].startswith("War on the right")
