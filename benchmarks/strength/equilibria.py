"""Games so small that a policy's distance from perfect play can be worked out exactly."""

import random
from pathlib import Path

import numpy as np

import sparring
from benchmarks.cells import command, costs, each
from benchmarks.measure import ROOT, train
from benchmarks.records import Benchmark, Case, Figures, Table

PLAIN_LEDUC = "examples/leduc.py:Leduc"


def exploitability(folder: Path) -> float:
    return sparring.exploit(folder)["exploitability"]


def judged_by_open_spiel(folder: Path) -> float:
    """Set up each of OpenSpiel's decisions in the plain Leduc, and ask the policy about it."""
    import pyspiel
    from open_spiel.python.policy import TabularPolicy

    from sparring.games.outside.positions import position_of
    from sparring.usercode.code import find_in_file

    game, policy, table = pyspiel.load_game("leduc_poker"), sparring.load(folder), {}
    make, bets = find_in_file(f"{ROOT}/{PLAIN_LEDUC}", "game", "game"), ["fold", "call", "raise"]
    for state in TabularPolicy(game).states:
        plain, history = make(random.Random(0)), state.full_history()
        cards = [step.action // 2 for step in history if step.player < 0]
        plain.cards, plain.table = cards[:2], cards[-1]
        for step in (step for step in history if step.player >= 0):
            plain.play(bets[step.action])
        _, seen, moves, _ = position = position_of(plain, policy.spec, policy.game)
        odds = np.exp(policy.logits_of(tuple(x[:, None] for x in seen), position.roots.mask)[0])
        odds = odds.astype(float) / odds[list(moves)].astype(float).sum()
        table[state.information_state_string()] = [
            (bets.index(x), odds[n]) for n, x in moves.items()
        ]
    return pyspiel.exploitability(game, table)


def beatable_seats(folder: Path) -> int:
    """Play tic-tac-toe against every line of play."""
    import pyspiel

    def can_lose(state, seat: int) -> bool:
        if state.is_terminal():
            return state.returns()[seat] < 0
        is_own = state.current_player() == seat
        moves = [policy.choose(state)] if is_own else state.legal_actions()
        return any(can_lose(state.child(move), seat) for move in moves)

    policy, start = sparring.load(folder), pyspiel.load_game("tic_tac_toe").new_initial_state()
    return sum(can_lose(start, seat) for seat in (0, 1))


JUDGES = {
    "Exploitability": exploitability,
    "Exploitability, by OpenSpiel": judged_by_open_spiel,
    "Seats in which any line of play beats it": beatable_seats,
}


def measure(seed: int, folder: Path, what: str, settings: list[str], judge: str) -> Figures:
    return train(what, seed, folder, settings) | {"result": JUDGES[judge](folder)}


def table(benchmark: Benchmark) -> Table:
    rows = [["Trained", "Measure", "By seed", "Seconds", "Tuned"]]
    for name, case in benchmark.cases.items():
        runs, judge = benchmark.figures(name), case.settings["judge"]
        form = ".5f" if judge.startswith("Exploitability") else "d"
        results = each((run["result"] for run in runs), form)
        rows.append([command(case.settings), judge, results, costs(runs)[1], case.tuned])
    return rows


def _case(line: str, tuned: str = "Nothing", judge: str = "Exploitability") -> Case:
    return Case.training(line, tuned, judge=judge)


EQUILIBRIA = Benchmark(
    "equilibria",
    measure,
    {
        "tictactoe": _case("tictactoe", "The defaults", "Seats in which any line of play beats it"),
        "kuhn": _case("openspiel:kuhn_poker"),
        "leduc": _case("openspiel:leduc_poker"),
        "plain-leduc": _case(PLAIN_LEDUC, judge="Exploitability, by OpenSpiel"),
        "liars-dice": _case("openspiel:liars_dice"),
        "kuhn/mmd": _case("openspiel:kuhn_poker agent.kind=mmd", "The defaults"),
        "leduc/mmd": _case("openspiel:leduc_poker agent.kind=mmd", "The defaults"),
    },
    table,
)
