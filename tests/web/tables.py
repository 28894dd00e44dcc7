"""Small games for the browser, and a client that plays at a real server."""

from contextlib import contextmanager
from pathlib import Path

import httpx
from browsing import NASTY
from plain_games import EXAMPLES

from sparring.web.server import Server
from sparring.web.setup import set_up

HERE = Path(__file__)
TIC_TAC_TOE = f"{EXAMPLES}/tictactoe.py:TicTacToe"
BRISCOLA = f"{EXAMPLES}/briscola.py:Briscola"


class Secrets:
    """Seat 1 passes, seat 2 buries cards face down, and seat 1 then guesses the last of them."""

    players, hidden_information = 2, True

    def __init__(self, rng, burials=1):
        self.rng, self.player = rng, 0
        self.left, self.buried, self.guess = burials, None, None

    def legal_moves(self):
        if self.player:
            return ["bury ruby", "bury opal"]
        return ["guess ruby", "guess opal"] if self.buried else ["pass"]

    def play(self, move):
        if self.player:
            self.buried, self.left = move[5:], self.left - 1
        self.guess = move[6:] if move.startswith("guess") else None
        self.player = int(self.left > 0)
        if self.guess and Path("fail").exists():
            raise ValueError(f"the buried card is {self.buried}")

    def scores(self):
        return self.guess and [self.guess == self.buried, self.guess != self.buried]

    def observe(self, player):
        return {"buried": self.buried if player else None}

    def resample(self, player):
        if self.buried and not player:
            self.buried = self.rng.choice(["ruby", "opal"])


class Rude:
    """Every text that a game can give is markup, such as <img src=x onerror=alert(1)>."""

    players, hidden_information = 2, False

    def __init__(self, rng):
        self.player, self.moves = 0, 0

    def legal_moves(self):
        return [NASTY, "polite"]

    def play(self, move):
        self.player, self.moves = 1 - self.player, self.moves + 1

    def scores(self):
        return [1, 0] if self.moves == 2 else None

    def observe(self, player):
        return self.moves

    def describe(self, player):
        return NASTY

    def narrate(self, before, move, player):
        return NASTY

    def view(self, player):
        card = dict.fromkeys(["card", "note", "footer", "tip", "colour"], NASTY)
        cell = dict.fromkeys(["piece", "colour", "ground", "name", "owner", "span"], NASTY)
        board = {"cells": [[cell]], "rows": [NASTY], "columns": [NASTY], "widths": [NASTY]}
        more = {"sheet": {"columns": [NASTY], "rows": [[NASTY]]}, "map": board}
        return {NASTY: {"n": "<b>1</b>", "text": NASTY, "hand": [card], "board": [[NASTY]]}} | more


class Menu(Rude):
    """It has too many moves for a button each."""

    def legal_moves(self):
        return [
            (verb, good, n)
            for verb in ("buy", "sell")
            for good in ("wool", "ore")
            for n in range(6)
        ]

    def view(self, player):
        return {"moves": self.moves}


@contextmanager
def serving(game, *players, seed=0, adviser=None, host=None, port=0, save=None, **settings):
    with Server(
        set_up(game, players, seed, adviser, save=save, game=settings), host, port
    ) as server:
        yield server


class Client:
    """One seat. Without a link, it opens a table."""

    def __init__(self, server, link=None):
        self.http = httpx.Client(base_url=server.address, trust_env=False, timeout=120)
        link = link or self.http.post("api/tables").json()["link"]
        self.path = f"api/seats/{link.rpartition('/')[2]}"

    def look(self, **params):
        return self.http.get(self.path, params=params)

    @property
    def state(self):
        return self.look().json()

    def until(self, holds):
        answer = self.look()
        while not holds(answer.json()):
            answer = self.look(seen=answer.headers["X-Version"])
        return answer.json()

    def ask(self, verb, **details):
        return self.http.post(
            f"{self.path}/{verb}", json={"ticket": self.state["ticket"], **details}
        )

    def play(self, name):
        moves = self.until(lambda state: state["moves"])["moves"]
        return self.ask("move", action=next(x["action"] for x in moves if x["name"] == name))
