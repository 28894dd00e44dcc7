"""The `sparring` command. Each command imports what it needs, so that `--help` is quick."""

import atexit
import gc
import json
import os
import signal
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import App, CycloptsError, Parameter, UnknownOptionError

from sparring import __version__
from sparring.cli import arguments
from sparring.cli.hosts import HERE, Hosts
from sparring.cli.studies import report, sweep
from sparring.cli.tables import (
    arena_table,
    check_summary,
    evaluation_table,
    exploit_summary,
    playtest_summary,
    run_summary,
)
from sparring.runtime.errors import SparringError, require_extra
from sparring.runtime.output import forgiving_output, notify

USER_ERROR = 2

_MAY_USE_A_GPU = ("train", "resume", "sweep")

Networks = Annotated[
    list[str] | None,
    Parameter(help="FILE.py:NAME of the policy's network, if that is your own code."),
]
Opponents = Annotated[
    list[str] | None,
    Parameter(help="Who fills the other seats of a game for several players. It can be repeated."),
]
AsJson = Annotated[bool, Parameter(name="--json", help="Print one JSON object.")]

app = App(
    name="sparring",
    help="Train agents for games with discrete moves.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_none",
)


@app.command(name="list", sort_key=0)
def list_command() -> None:
    """Show the recipes, games, bots and agents."""
    from sparring.config.recipes import RECIPES, recipe_summary
    from sparring.games.builtin.doom.settings import ScenarioSettings
    from sparring.games.catalog import BOTS, BUILT_IN
    from sparring.methods.registry import METHODS

    games = {name: settings.summary for name, settings in BUILT_IN.items()} | {
        "gym:ID": "A registered Gymnasium environment with discrete actions",
        "pettingzoo:ID": "A PettingZoo environment, turn-based or parallel (boards extra)",
        "openspiel:NAME": "An OpenSpiel game, with any (key=value,...) after it (boards extra)",
        "minatar:NAME": "asterix, breakout, freeway, seaquest or space_invaders (minatar extra)",
        "atari:NAME": "An Atari game such as pong, with the usual preprocessing (atari extra)",
        "FILE.py:NAME": "Your own game: a plain class, or a Gymnasium, PettingZoo or fast game",
        "FILE.cfg": ScenarioSettings.summary,
    }
    groups = {
        "Recipes": {name: recipe_summary(name) for name in RECIPES},
        "Games": games,
        "Bots": {bot: f"{game}: {BUILT_IN[game].bots[bot]}" for bot, game in BOTS.items()}
        | {
            "mcts": "Games that can be searched: tree search with 100 simulations, or N as mcts-N",
            "openspiel-mcts": "OpenSpiel's own tree search, which sees all that is hidden",
        },
        "Agents": {name: method.settings.summary for name, method in METHODS.items()},
    }
    for title, entries in groups.items():
        print(title, *(f"  {name:<20}{summary}" for name, summary in entries.items()), sep="\n")


@app.command(sort_key=1)
def train(what: str, /, *settings: str, out: Path | None = None, hosts: Hosts = HERE) -> None:
    """Train an agent. The same command again resumes an unfinished run.

    Args:
        what: A recipe's name, a TOML file, or a game id.
        settings: key=value, such as minutes=5, steps=50000 or agent.gamma=0.98.
        out: The run folder. By default it is under runs/, named after the command.
    """
    from sparring.config.request import training_request

    print(run_summary(hosts.carry_out(partial(training_request, what, out), settings)))


@app.command(sort_key=2)
def resume(folder: Path, /, *settings: str, hosts: Hosts = HERE) -> None:
    """Go on with a run, or extend it.

    Args:
        folder: The run folder.
        settings: steps=N, episodes=N or minutes=N extends the run. Evaluation and logs may change.
    """
    from sparring.config.request import resuming_request

    print(run_summary(hosts.carry_out(partial(resuming_request, folder), settings)))


@app.command(name="eval", sort_key=3)
def eval_command(
    policy: str,
    /,
    *settings: str,
    episodes: int = 100,
    seed: int = 0,
    sample: bool = False,
    against: Opponents = None,
    network: Networks = None,
    as_json: AsJson = False,
) -> None:
    """Score a policy on fresh episodes.

    Args:
        policy: A run folder (its best policy), a policy file, random, or a game's bot.
        settings: Changes to the policy's game, such as game.layout=small.
        episodes: How many episodes to play.
        seed: Which episodes to play.
        sample: Draw moves from the policy's distribution instead of taking the best.
    """
    from sparring.play.matches.evaluation import evaluate

    options: dict = {"against": against or (), "network": network, **_game_changes(settings)}
    result = evaluate(policy, episodes=episodes, seed=seed, sample=sample, **options)
    print(json.dumps(result) if as_json else evaluation_table(result))


@app.command(sort_key=4)
def watch(
    policy: str,
    /,
    *settings: str,
    out: Path = Path("watch.gif"),
    seed: int = 0,
    sample: bool = False,
    against: Opponents = None,
    network: Networks = None,
) -> None:
    """Record one episode as a GIF.

    Args:
        policy: A run folder (its best policy), a policy file, random, or a game's bot.
        settings: Changes to the policy's game, such as game.layout=small.
        out: The file to write.
        seed: Which episode to play.
        sample: Draw moves from the policy's distribution instead of taking the best.
    """
    from sparring.play.matches import recording

    options: dict = {"against": against or (), "network": network, **_game_changes(settings)}
    print(recording.watch(policy, out, seed=seed, sample=sample, **options))


@app.command(sort_key=5)
def arena(
    game: str,
    /,
    *players: str,
    games: int | None = None,
    seed: int = 0,
    sample: bool = False,
    opening: int = 0,
    network: Networks = None,
    as_json: AsJson = False,
) -> None:
    """Play policies and bots against each other, with seats rotated and deals shared.

    Args:
        game: A game id.
        players: Run folders, policy files, bots or random, each perhaps with @STRENGTH from 0 to 1.
            A policy searches with @sims=N or @seconds=S. It and mcts have @level=1 to 10.
            In a plain game, FILE.py:NAME is a bot.
            Game settings, such as game.players=4, go here too.
        games: How many games to play in all: by default about 1,000.
        seed: Which deals to play.
        sample: Every policy draws its moves from its distribution instead of taking the best.
            PLAYER@sample and PLAYER@best say so for one.
        opening: Start each deal with this many random moves, so that games vary.
    """
    from sparring.play.matches.arena import arena

    names, settings = arguments.players_and_settings(players)
    options = {"sample": sample, "opening": opening, **_game_changes(settings)}
    result = arena(game, names, games=games, seed=seed, network=network, **options)
    print(json.dumps(result) if as_json else arena_table(result))


@app.command(sort_key=6)
def play(
    game: str,
    /,
    *players: str,
    seed: int | None = None,
    adviser: str | None = None,
    save: Path | None = None,
    resume: bool = False,
    web: bool = False,
    host: str | None = None,
    port: int | None = None,
    network: Networks = None,
) -> None:
    """Play against policies, bots or friends, in the terminal or in a browser.

    Args:
        game: A game id.
        players: In seat order, as for arena. Each person is a human. In a browser, a game with
            none is watched.
        seed: Which deal to play: by default a new one.
        adviser: Who gives hints: by default the first policy at the table, or bot.
        save: A folder for each finished game, which `demonstrations=FOLDER` learns from.
        resume: In the terminal, go on with the game that these players left last. In a browser,
            every table goes on by itself.
        web: Serve the game to a browser, and print its address.
        host: The address to listen on: by default only this computer's. 0.0.0.0 is all of them.
        port: The port to listen on: by default 8000, or any that is free.
    """
    from sparring.play.matches import terminal

    names, settings = arguments.players_and_settings(players)
    if not web:
        if host is not None or port is not None:
            raise SparringError("--host and --port are for a browser: add --web.")
        changes = _game_changes(settings)
        return terminal.play(game, names, seed, adviser, network, save, resume, **changes)
    for module in ("starlette", "uvicorn"):
        require_extra("web", "Playing in a browser", module)
    from sparring.web.server import serve
    from sparring.web.setup import set_up

    serve(set_up(game, names, seed, adviser, network, save, **_game_changes(settings)), host, port)


@app.command(sort_key=6.2)
def playtest(
    game: str,
    /,
    *words: str,
    games: int | None = None,
    seed: int = 0,
    out: Path | None = None,
    network: Networks = None,
    as_json: AsJson = False,
) -> None:
    """Play a game many times, and tell whether it is fair.

    Args:
        game: A game id.
        words: The player for every seat, by default mcts, and game settings. A list, as in
            game.options.goal=50,100, compares variants of the rules.
        games: How many to play: by default 1,000, or fewer of a slow game.
        seed: Which deals to play.
        out: The page to write: playtest.html, or with --json none.
    """
    from sparring.experiments.playtest.api import playtest
    from sparring.schema.settings import merge

    players, settings = arguments.players_and_settings(words)
    if len(players) > 1:
        raise SparringError(
            "One player takes every seat. To compare several, use `sparring arena`."
        )
    choices = arguments.read_choices(settings)
    variants = {key: values for key, values in choices.items() if len(values) != 1}
    common = merge(*({key: values[0]} for key, values in choices.items() if len(values) == 1))
    page = out or (None if as_json else Path("playtest.html"))
    options: dict = {"games": games, "seed": seed, "network": network, **common}
    result = playtest(game, *players, variants=variants, out=page, **options)
    print(json.dumps(result) if as_json else playtest_summary(result))
    if page and not result["page"]:
        sys.exit(USER_ERROR)
    if not as_json:
        print(f"\nThe page is {page}.")


@app.command(sort_key=6.5)
def exploit(
    policy: str,
    /,
    *settings: str,
    steps: int = 1_000_000,
    episodes: int = 10_000,
    seed: int = 0,
    network: Networks = None,
    as_json: AsJson = False,
) -> None:
    """Measure how much the best reply to a policy gains: exactly, or else by training one.

    Args:
        policy: A run folder (its best policy), a policy file, random, or a game's bot.
        settings: Changes to the policy's game.
        steps: How long to train a reply, where the game is too large for an exact answer.
        episodes: How many episodes to test that reply on.
        seed: Of that training and those episodes.
    """
    from sparring.experiments.exploitability import exploit

    options: dict = {"network": network, **_game_changes(settings)}
    result = exploit(policy, steps=steps, episodes=episodes, seed=seed, **options)
    print(json.dumps(result) if as_json else exploit_summary(result))


@app.command(sort_key=7)
def ensemble(*policies: str, out: Path, combine: str = "product", network: Networks = None) -> None:
    """Join saved policies into one policy file.

    Args:
        policies: Run folders, policy files or globs, for games with the same spaces.
        out: The file to write, such as team.safetensors.
        combine: product, mean, mean-q or vote.
    """
    from sparring.play import policy_files as loading

    if out.suffix != ".safetensors":
        raise SparringError(f"A policy file's name should end in .safetensors: {out}.")
    joined = loading.ensemble(policies, combine, network=network)  # type: ignore[arg-type]
    joined.save(out)
    print(f"{out}: {len(joined.members)} members, {joined.parameters:,} parameters")


@app.command(sort_key=8)
def export(policy: str, /, *, out: Path, bundle: bool = False, network: Networks = None) -> None:
    """Write a policy as ONNX, and check the file against it with onnxruntime.

    Args:
        policy: A run folder (its best policy) or a policy file.
        out: The file to write, such as agent.onnx, or a bundle's folder.
        bundle: Write a whole opponent for a plain game: opponent.py searches and has the levels,
            and needs only NumPy and onnxruntime.
    """
    from sparring.export.api import export

    print(export(policy, out, bundle=bundle, network=network))


@app.command(sort_key=11)
def check(game: str, /, *settings: str, moves: int = 300, as_json: AsJson = False) -> None:
    """Check a game by random play, and report its speed and whether it restores exactly.

    Args:
        game: A game id, such as mine.py:MyGame.
        settings: Its settings, such as game.options.size=8.
        moves: How many moves to check in each game.
    """
    from sparring.games.conformance import check_game

    changes = _game_changes(settings)["game"]
    report = check_game(game, moves=moves, **changes)
    print(json.dumps(vars(report)) if as_json else check_summary(report))


app.command(sweep, sort_key=9)
app.command(report, sort_key=10)


def _game_changes(words: tuple[str, ...]) -> dict:
    from sparring.games.catalog import only_game_settings

    return {"game": only_game_settings(arguments.read_assignments(words))}


def _run(words: list[str]) -> None:
    arguments.check_flags(words)
    if words[:1] and words[0] not in _MAY_USE_A_GPU:  # or JAX would take memory on every one
        os.environ.setdefault("JAX_PLATFORMS", "cpu")
    try:
        app(words, exit_on_error=False, print_error=False)
    except UnknownOptionError as error:
        flag = error.token.keyword or error.token.value
        advice = arguments.advice_on_flag(flag, words)
        raise SparringError(f"Unknown option {flag}.{advice}" if advice else str(error)) from None


def main() -> None:
    atexit.register(gc.freeze)  # or the exit spends half a second on objects that end with it
    # JAX and Numba swallow a KeyboardInterrupt that lands in one of their callbacks. Ending at
    # once harms no file, and training holds the signal back until it has saved.
    earlier = signal.getsignal(signal.SIGINT)
    if earlier is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        with forgiving_output():
            _run(sys.argv[1:])
    except (SparringError, CycloptsError, OSError) as error:
        notify(f"Error: {error}")
        sys.exit(USER_ERROR)
    finally:
        signal.signal(signal.SIGINT, earlier)
