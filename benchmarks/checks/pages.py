"""Play each game to its end in a real browser, by random clicks, and keep pictures of it.

    python -m benchmarks.checks.pages [NAME ...] [--out DIR] [--widths 1280 390]

It fails if a page shows Python's own notation, is wider than the screen, or logs an error.
"""

import argparse
import os
import random
import re
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.measure import ROOT
from sparring.web import lobby
from sparring.web.server import Server
from sparring.web.setup import set_up

EXAMPLES = {  # each one's class, its seats, and options that make it short
    "azul": ("Azul", 2, {}),
    "backgammon": ("Backgammon", 2, {}),
    "briscola": ("Briscola", 2, {}),
    "cant_stop": ("CantStop", 3, {"columns_to_win": 1}),
    "connect_four": ("ConnectFour", 2, {}),
    "connect_four_plain": ("ConnectFour", 2, {}),
    "dice_breakthrough": ("DiceBreakthrough", 2, {}),
    "dots_and_boxes": ("DotsAndBoxes", 2, {}),
    "isolation": ("Isolation", 2, {}),
    "leduc": ("Leduc", 2, {}),
    "lost_cities": ("LostCities", 2, {}),
    "masquerade": ("Masquerade", 3, {}),
    "othello": ("Othello", 2, {}),
    "pig": ("Pig", 2, {"goal": 30}),
    "quoridor": ("Quoridor", 2, {}),
    "samurai": ("Samurai", 2, {}),
    "spades": ("Spades", 4, {}),
    "stone_age": ("StoneAge", 2, {"rounds": 3}),
    "stones": ("stones", 2, {}),
    "tictactoe": ("TicTacToe", 2, {}),
    "wagers": ("Wagers", 2, {}),
}
OPEN_SPIEL = ("chess", "checkers", "mancala", "kuhn_poker", "leduc_poker")
GAMES = {
    **{
        k: (f"{ROOT}/examples/{k}.py:{name}", n, {"options": x})
        for k, (name, n, x) in EXAMPLES.items()
    },
    **{name: (f"openspiel:{name}", 2, {"time_limit": 80}) for name in OPEN_SPIEL},
    "wonders": ("wonders", 4, {}),
    "pacman": ("pacman", 1, {"time_limit": 20}),
    "maze": ("maze", 1, {"time_limit": 20}),
}
BOTS = {"wonders": "rules", "quoridor": f"{ROOT}/examples/quoridor.py:runner"}
PYTHON = re.compile(r"\bNone\b|\(-?\d+, |\('|\[\[|\[-?\d+[, ]|array\(|\w+=[\w<]| at 0x")
READY = "body:not(.busy) #status:is(.yours, .over)"
CLICKABLE = '.offer button, .open, :is(#moves, #pad) .move:not([aria-disabled="true"])'
PICTURED_CLICK = 9


def play(tab, name: str, picture: Path) -> int:
    rng, clicks = random.Random(0), 0
    while True:
        tab.wait_for_selector(READY)
        text, width = tab.evaluate(
            "[document.body.innerText, document.documentElement.scrollWidth]"
        )
        assert not (found := PYTHON.search(text)), f"{name} shows {found[0]!r}"
        if is_over := tab.locator("#status.over").count():
            tab.screenshot(path=picture.with_stem(f"{picture.stem}-end"))
        if clicks in (0, PICTURED_CLICK):
            tab.screenshot(path=picture)
        assert width == tab.viewport_size["width"], f"{name} is too wide"
        if is_over:
            return clicks
        offered = tab.locator(".offer button")
        things = offered if offered.count() else tab.locator(CLICKABLE)
        things.nth(rng.randrange(things.count())).dispatch_event("click")
        clicks += 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(GAMES))
    parser.add_argument("--out", type=Path, default=Path("runs/pages"))
    parser.add_argument("--widths", nargs="+", type=int, default=[1280, 390])
    asked, lobby.PAUSE_SECONDS = parser.parse_args(), 0
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as kept:
        os.environ["SPARRING_STATE"] = kept
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        for name in asked.names:
            game, seats, settings = GAMES[name]
            players = ["human", *[BOTS.get(name, "random")] * (seats - 1)]
            with Server(set_up(game, players, 1, game=settings), port=0) as server:
                for width in asked.widths:
                    tab, errors = browser.new_page(viewport={"width": width, "height": 844}), []
                    tab.on("pageerror", lambda error, errors=errors: errors.append(error))
                    tab.goto(server.address)
                    clicks = play(tab, name, asked.out / f"{name}-{width}.png")
                    status = tab.locator("#status").inner_text()
                    assert not errors and "failed" not in status, errors or status
                    print(f"{name}, {width} px: {status}, after {clicks} clicks", flush=True)
                    tab.close()
