"""OpenSpiel's Gin Rummy, against OpenSpiel's simple bot."""

from pathlib import Path

import numpy as np

import sparring
from benchmarks.cells import command, costs, each, margin
from benchmarks.measure import TEST_SEED, train
from benchmarks.records import Benchmark, Case, Figures, Table
from sparring.play.matches.intervals import mean_interval


def share_of_win(policy: sparring.Policy, number: int) -> float:
    import pyspiel

    game, rng = pyspiel.load_game("gin_rummy"), np.random.default_rng(TEST_SEED + number)
    state, own = game.new_initial_state(), number % 2
    bot = pyspiel.make_simple_gin_rummy_bot(game.get_parameters(), 1 - own)
    policy.reset()
    while not state.is_terminal():
        if state.is_chance_node():
            state.apply_action(rng.choice(state.legal_actions()))  # all are equally likely
        elif state.current_player() == own:
            state.apply_action(policy.choose(state, sims=0, seed=int(rng.integers(2**31))))
        else:
            state.apply_action(bot.step(state))
    return (np.sign(state.returns()[own]) + 1) / 2


def measure(seed: int, folder: Path, what: str, settings: list[str], games: int) -> Figures:
    cost, policy = train(what, seed, folder, settings), sparring.load(folder)
    shares = np.array([share_of_win(policy, number) for number in range(games)])
    low, high = mean_interval(shares)
    return cost | {"win_share": shares.mean(), "low": low, "high": high}


def table(benchmark: Benchmark) -> Table:
    rows = [["Trained", "Games", "Wins, by seed", "Interval", "Steps", "Seconds", "Tuned"]]
    for name, case in benchmark.cases.items():
        runs = benchmark.figures(name)
        played = str(case.settings["games"]), each((x["win_share"] for x in runs), ".0%")
        rows.append([command(case.settings), *played, margin(runs), *costs(runs), case.tuned])
    return rows


GIN_RUMMY = Benchmark(
    "gin-rummy",
    measure,
    {"default": Case.training("openspiel:gin_rummy", "Nothing", games=300)},
    table,
)
