"""Measuring a finished run's saved policy, for its verdict."""

from math import hypot

import numpy as np

from sparring.play.matches.cutoff import Cutoff
from sparring.play.matches.evaluation import Episodes, play_match, summarise
from sparring.play.players.bots import RANDOM
from sparring.play.policy import Policy
from sparring.play.policy_files import policy_from_state
from sparring.storage.archive import State
from sparring.training.listeners.allowance import EvalMatch
from sparring.training.listeners.best_policy import BestPolicy
from sparring.training.listeners.eval_games import OPENING
from sparring.training.loop import Loop

# Parts of the time that is kept for the end of a run.
_LAST_EVALUATION, _AGAINST_OPPONENTS, _AGAINST_ITSELF = 0.12, 0.66, 0.22
_WANTED_GAMES, _ENOUGH_GAMES = 200, 40
_SHORTEST_WITH_OPENING = 10 * OPENING  # in a shorter game, random moves would decide too much
_CLEAR_RISE = 2  # standard errors


class FinalTest:
    """A game for several players is played afresh. For one, the evaluations have to do."""

    def __init__(self, loop: Loop, best: BestPolicy) -> None:
        self._loop, self._best = loop, best
        self._eval_games, self._allowance = best.eval_games, best.allowance
        self._settings = best.eval_games.settings
        self._halfway: Policy | None = None
        self.findings: State | None = None

    @property
    def last_evaluation_part(self) -> float:
        return _LAST_EVALUATION if self._settings.against else 1

    def warm_up(self) -> None:
        """Play the first moves of its match, so that the end of the run has nothing to compile."""
        if self._settings.against and (match := self._match(self._best.policy)).simulations:
            seating = match.seating(match.entrants(2))
            play_match(seating, match.seeds[: match.games.spec.seats], cutoff=Cutoff(1))

    def after_step(self) -> None:
        """Keep the policy from the middle of the run, to compare the last one with."""
        timeline = self._loop.timeline
        if not (self._eval_games.has_rivals and self._settings.played_metric == "win"):
            return
        if timeline.budget.share_spent(timeline.before) < 0.5 <= timeline.share_spent < 1:
            self._halfway = self._best.latest()

    def run(self) -> None:
        loop, best = self._loop, self._best
        picked = next((x for x in best.history if x["step"] == best.policy.step), None)
        self.findings = {
            "spent": loop.timeline.spent._asdict(),
            "draws": loop.tally.draws,
            "has_rivals": self._eval_games.has_rivals,
            "evaluation": picked,
            "solution": next(iter(loop.learners.values())).solution(),
            "match": self._against_opponents() if self._settings.against else None,
            "trend": self._against_halfway(self._halfway) if self._halfway else self._trend(),
        }

    def _match(self, policy: Policy) -> EvalMatch:
        match, *_ = self._eval_games.matches(policy, self._wanted_games, "verdict")
        games, simulations = match.games, match.simulations
        is_against_random = self._settings.against == (RANDOM,)  # which is not worth a search
        if self._allowance.is_limited and not (games.why_no_search or is_against_random):
            simulations = policy.model.simulations or simulations
        # Without luck, a policy and a bot would play one game over and over.
        may_repeat = not (games.hides or policy.mixes or is_against_random)
        opening = OPENING if may_repeat and self._loop.mean_length >= _SHORTEST_WITH_OPENING else 0
        return match._replace(
            simulations=simulations, opening=opening, enough=_ENOUGH_GAMES, finds_repeats=True
        )

    @property
    def _wanted_games(self) -> int:
        return max(self._settings.episodes, _WANTED_GAMES if self._allowance.is_limited else 0)

    def _against_opponents(self) -> State | None:
        match = self._match(policy := self._best.policy)
        played = self._allowance.play(match, _AGAINST_OPPONENTS * self._allowance.for_closing())
        if played.is_cut_short:
            return None
        episodes, has_rivals = played.episodes, self._eval_games.has_rivals
        wins = _wins(episodes)
        shows_return = not has_rivals or self._settings.metric == "return"
        returns = episodes.results["return"]
        return {
            "games": episodes.size,
            "simulations": played.simulations,
            "own_simulations": 0 if match.games.why_no_search else policy.model.simulations,
            "opening": match.opening,
            "seats": float(match.games.turn.seats.mean()),
            "repeats": bool(episodes.repeats.any()),
            "draws": int(((wins > 0) & (wins < 1)).sum()),
            "win": summarise(wins, episodes.repeats, is_share=True) if has_rivals else None,
            "return": summarise(returns, episodes.repeats) if shows_return else None,
        }

    def _against_halfway(self, halfway: Policy) -> State | None:
        """Play without search, since a small lead shows only over many games."""
        match = self._eval_games.duel(self._best.latest(), halfway, self._wanted_games, "verdict")
        match = match._replace(simulations=0, finds_repeats=True)
        played = self._allowance.play(match, _AGAINST_ITSELF * self._allowance.for_closing())
        if played.is_cut_short:
            return None
        episodes = played.episodes
        win = summarise(_wins(episodes), episodes.repeats, is_share=True)
        is_rising = bool((win["low"] or 0) > 1 / match.games.turn.seats.mean())
        return {"step": halfway.step, "games": episodes.size, "win": win, "is_rising": is_rising}

    def _trend(self) -> State | None:
        """Compare the last evaluation with the one nearest the middle of the run."""
        *earlier, last = self._best.history
        if not earlier:
            return None
        middle = min(earlier, key=lambda entry: abs(entry["step"] - last["step"] / 2))
        noise = hypot(middle["error"], last["error"])
        is_rising = last["mean"] - middle["mean"] > _CLEAR_RISE * noise
        means = {"before": middle["mean"], "after": last["mean"]}
        return {"step": middle["step"], "win": None, "is_rising": is_rising, **means}

    def state(self) -> State:
        findings = self.findings if self._loop.is_finished else None
        return {"halfway": self._halfway and self._halfway.to_state(), "findings": findings}

    def restore(self, state: State, network: str) -> None:
        self._halfway = state["halfway"] and policy_from_state(state["halfway"], network)
        self.findings = state["findings"]


def _wins(episodes: Episodes) -> np.ndarray:
    return episodes.reported().get("win", np.zeros(episodes.size))
