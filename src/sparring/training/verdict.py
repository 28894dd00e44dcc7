"""A finished run's verdict: how good its policy is, whether it was improving, and what to try."""

import shlex
from math import ceil
from pathlib import Path

from sparring.config.budget import Spent
from sparring.config.settings import RunSettings
from sparring.play.players.bots import RANDOM
from sparring.storage.archive import State
from sparring.usercode.code import CALLABLE

_FEWEST_TRAINING_GAMES, _FEWEST_TO_TELL = 1000, 100
_NEARLY_ALL, _NEAR_EQUILIBRIUM = 0.9, 0.002  # the second is a share of a large return
_LONGER = 3  # times the budget, in the advice


def verdict_in_words(findings: State, settings: RunSettings, folder: Path) -> str:
    """Return one line for each thing to say. `findings` are those of the run's `FinalTest`."""
    match, trend, spent = findings["match"], findings["trend"], Spent(**findings["spent"])
    if not settings.eval.against:
        lines = [_evaluation(findings["evaluation"], settings.eval.metric, folder)]
    elif match:
        lines = [_result(match, settings.eval.opponents_in_words)]
    else:
        lines = [f"There was no time to test the saved policy: {_command('eval', folder)}"]
    if solution := findings.get("solution"):
        return "\n".join([*lines, *_solved(solution, settings, spent, folder)])
    doubts = _doubts(findings, spent) if settings.eval.against else []
    lines += [*doubts, _trend(trend, settings.eval.played_metric)]
    is_beaten = match and match["win"] and match["win"]["mean"] < 1 / match["seats"]
    if doubts or is_beaten or not trend or trend["is_rising"]:
        lines.append(_how_to_train_longer(settings, spent, folder))
    if findings["has_rivals"] and settings.eval.against == (RANDOM,):
        lines += _how_to_test_harder(settings, folder)
    return "\n".join(lines)


def _solved(solution: State, settings: RunSettings, spent: Spent, folder: Path) -> list[str]:
    gain, deals = solution["exploitability"], solution["deals"]
    text = (
        f"It solved the game's {solution['decisions']:,} decisions in {solution['iterations']:,} "
        f"iterations. A best reply gains {gain:.2g} a game"
    )
    if deals:
        text += f" in the {deals:,} sampled deals that it was solved on, and more in fresh ones"
    is_near = gain * settings.agent.reward_scale < _NEAR_EQUILIBRIUM
    return [f"{text}.", *([] if is_near else [_how_to_train_longer(settings, spent, folder)])]


def _evaluation(picked: State | None, metric: str, folder: Path) -> str:
    if not picked:  # its checkpoint has only the score
        return f"To test the saved policy on fresh episodes: {_command('eval', folder)}"
    return (
        f"The saved policy's mean {metric} was {picked['mean']:,.4g} (standard error "
        f"{picked['error']:,.2g}) in the {picked['episodes']:,} episodes that picked it. To test "
        f"it on fresh ones: {_command('eval', folder)}"
    )


def _result(match: State, opponents: str) -> str:
    games, win, paid = f"{match['games']:,} fresh games", match["win"], match["return"]
    if win:
        text = f"The saved policy won {win['mean']:.0%} of {games} against {opponents} "
        text += f"({_interval(win, '.0%')}"
        text += f"; an equal player wins {1 / match['seats']:.0%})" if match["seats"] > 2 else ")"
    else:
        text = f"The saved policy played {games} with {opponents}"
    simulations, own = match["simulations"], match["own_simulations"]
    text += f", with {simulations:,} simulations a move" if simulations else ", without search"
    text += f" (it plays with {own:,})" if own > simulations else ""
    text += f", after {match['opening']} random opening moves." if match["opening"] else "."
    if paid:
        interval = f" ({_interval(paid, ',.3g')})" if paid["low"] is not None else ""
        text += f" Its mean return was {paid['mean']:,.3g}{interval}."
    if match["draws"]:
        which = "All" if match["draws"] == match["games"] else f"{match['draws']:,}"
        text += f" {which} of the games were drawn, and count as shared wins."
    if match["repeats"]:
        text += " Most games repeated each other, so they say little about other play."
    return text


def _interval(stats: State, style: str) -> str:
    return f"95% interval {stats['low']:{style}} to {stats['high']:{style}}"


def _doubts(findings: State, spent: Spent) -> list[str]:
    doubts, draws = [], findings["draws"]
    if spent.episodes < _FEWEST_TRAINING_GAMES:
        doubts.append(
            f"Training finished only {spent.episodes:,} games, which is too few to learn most "
            "games from."
        )
    if draws and draws >= _NEARLY_ALL * spent.episodes:
        doubts.append(
            f"{draws:,} of its {spent.episodes:,} training games were drawn or cut short, so it "
            "saw little of how to win."
        )
    return doubts


def _trend(trend: State | None, metric: str) -> str:
    if not trend:
        return "There was too little evaluation to tell whether it was still improving."
    finding = "It was still improving" if trend["is_rising"] else "It was not clearly improving"
    if not (win := trend["win"]):
        return (
            f"{finding}: its {metric} in evaluation was {trend['before']:,.4g} at step "
            f"{trend['step']:,}, and {trend['after']:,.4g} at the end."
        )
    if not trend["is_rising"] and trend["games"] < _FEWEST_TO_TELL:
        finding = "It is unclear whether it was still improving"
    return (
        f"{finding}: it won {win['mean']:.0%} of {trend['games']:,} games against its own "
        f"version from step {trend['step']:,} ({_interval(win, '.0%')})."
    )


def _how_to_train_longer(settings: RunSettings, spent: Spent, folder: Path) -> str:
    """Name the budget that ended the run."""
    budget = settings.budget.to_extend(spent)
    if not getattr(settings, budget):  # minutes, in place of work
        longer = f"minutes={max(ceil(_LONGER * spent.work / 60), 2)}"
    else:
        amount = round(_LONGER * getattr(settings, budget), 3)
        amount = int(amount) if amount == int(amount) else amount
        longer = f"{budget}={amount}"
    if settings.game.id.startswith(CALLABLE):
        return f"To train it longer, make the same call with {longer}."
    return f"To train it longer: {_command('resume', folder)} {longer}"


def _how_to_test_harder(settings: RunSettings, folder: Path) -> list[str]:
    game, advice = settings.games[0], "Beating random play shows little."
    if game.has_bot("FILE.py:NAME"):
        test = f"{_command('eval', folder)} --against FILE.py:NAME"
        return [f"{advice} To test it against a bot of your own: {test}"]
    if game.has_bot("mcts"):
        return [f"{advice} To test it against a search: {_command('eval', folder)} --against mcts"]
    return [f"{advice} To see what a trained reply gains from it: {_command('exploit', folder)}"]


def _command(name: str, folder: Path) -> str:
    return f"sparring {name} {shlex.quote(folder.as_posix())}"
