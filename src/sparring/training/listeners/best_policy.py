"""Picking a run's best policy, and keeping its policy files up to date."""

from math import log10, sqrt
from statistics import fmean

import numpy as np

from sparring.config.evaluation import RATING
from sparring.play.matches.evaluation import Results
from sparring.play.policy import Policy
from sparring.play.policy_files import policy_from_state
from sparring.runtime.errors import SparringError
from sparring.schema.settings import RawSettings
from sparring.storage.archive import State
from sparring.training.listeners.allowance import Allowance, Played
from sparring.training.listeners.eval_games import EvalGames
from sparring.training.loop import Loop
from sparring.training.runs.folder import RunFolder

_EPISODES_TO_KNOW_LENGTH = 4  # in training. Before that, an evaluation's cost is a guess.


class BestPolicy:
    def __init__(
        self, loop: Loop, eval_games: EvalGames, game: RawSettings, folder: RunFolder, tasks: int
    ) -> None:
        """`game` is what the policies are to remember of the game's settings."""
        self._loop, self.eval_games, self._game, self._folder = loop, eval_games, game, folder
        self._settings, self._tasks = eval_games.settings, tasks
        self.allowance = Allowance(self._settings, loop, eval_games.has_rivals, tasks)
        learner = next(iter(loop.learners.values()))
        is_open = learner.settings.needs.may_mix and not self._settings.sample
        self._may_draw, self._draws = is_open and loop.games.spec.seats == 1, False
        self._is_stale = False  # its `score` is from another test
        self.policy = self.latest()
        self.score: float | None = None
        self.latest_score: float | None = None
        self.history: list[State] = []  # each evaluation's step, mean, standard error and episodes
        self.stalls = ""  # a notice, if the policy that it last played got stuck
        self._rated, self.summary = self.policy, ""  # the last to be rated, and how it did in words

    def latest(self) -> Policy:
        return next(iter(self._policies(self._draws).values()))

    def _policies(self, draws: bool) -> dict[str, Policy]:
        policies = self._loop.policies(self._game)
        if not draws:
            return policies
        return {name: self._loop.learners[name].mixing(x) for name, x in policies.items()}

    def forget_score(self) -> None:
        """Take note that evaluation has changed, so that the best has to be scored again."""
        self._is_stale = self.score is not None

    def can_evaluate(self) -> bool:
        """Return whether the allowance has room for an evaluation now."""
        if not self.allowance.is_limited:
            return True
        if self._loop.tally.episodes < _EPISODES_TO_KNOW_LENGTH:
            return False
        # Any policy of the run serves for the estimate.
        match, *_ = self.eval_games.matches(self._rated, self._settings.episodes)
        return self.allowance.affords(match, self.allowance.for_evaluation() / self._match_count)

    @property
    def _match_count(self) -> int:
        policies = 1 + self._may_draw + self._is_stale
        each = policies * max(self._tasks, 1) + (self._settings.metric == RATING)
        return each * len(self._loop.learners)

    def evaluate(self, seconds: float, trained_return: float | None) -> dict[str, float]:
        """Return the best learner's metrics, and where there are several each one's by name.

        Only the last evaluation counts if it runs out of time.
        """
        metric, seconds = self._settings.metric, seconds / self._match_count
        if self._is_stale:
            self.score = _means(self._play(self.policy, seconds), by_task=False).get(metric)
            self._is_stale, self.history = False, []
        policies, played = self._played_at_their_best(seconds, trained_return)
        is_whole = not any(match.is_cut_short for own in played.values() for match in own)
        if not (is_whole or self._loop.is_finished):
            return {}
        each = {name: _means(own, by_task=bool(self._tasks)) for name, own in played.items()}
        for name, policy in policies.items() if metric == RATING else ():
            each[name] |= self._rating_of(policy, seconds)
        leader = max(each, key=lambda name: each[name].get(metric, 0.0))
        means = each[leader]
        if is_whole and metric not in (*means, "win"):  # a game may mention `win` only when won
            raise SparringError(f"eval.metric = {metric!r}: the game did not report it.")
        self.latest_score = means.get(metric, 0.0)
        self._note(first := played[leader][0])
        self.summary = f"{metric} {self.latest_score:,.{2 if abs(self.latest_score) < 100 else 0}f}"
        if metric == RATING:
            others = self._settings.opponents_in_words
            self.summary += f", wins {means.get('win', 0):.0%} against {others}" if is_whole else ""
            if (share := means.get("win_against_previous")) is not None:
                self._rated = policies[leader]
                self.summary += f" and {share:.0%} against its last generation"
        keeps_latest = self._settings.keep == "latest"
        if keeps_latest or self.score is None or self.latest_score >= self.score:
            self.policy, self.score = policies[leader], self.latest_score
            self.policy.save(self._folder.best)
        if len(each) > 1:
            means = means | {f"{n}/{key}": x for n, own in each.items() for key, x in own.items()}
        if self.allowance.is_limited:
            means = means | {"episodes": first.episodes.size, "simulations": first.simulations}
        if limit := self.allowance.length_limit:
            means = means | {"length_limit": limit}
        return {f"eval/{name}": mean for name, mean in means.items()}

    def _played_at_their_best(
        self, seconds: float, trained_return: float | None
    ) -> tuple[dict[str, Policy], dict[str, list[Played]]]:
        """Play the likeliest moves, and if those do worse than training does, drawn ones too."""
        policies, self._draws = self._policies(draws=False), False
        played = {name: self._play(policy, seconds) for name, policy in policies.items()}
        if not self._may_draw:
            return policies, played
        if trained_return is not None and _means(played[""], False)["return"] >= trained_return:
            return policies, played
        drawing, stalls = self._policies(draws=True), self.stalls
        drawn = self._play(drawing[""], seconds)
        self._draws = _is_clearly_better(drawn, played[""], self._settings.metric)
        self.stalls = "" if self._draws else stalls
        return (drawing, {"": drawn}) if self._draws else (policies, played)

    def test_tasks(self, policy: Policy, episodes: int) -> list[Results]:
        """Play each task of a sequence, on other episodes than those that pick the best."""
        matches = self.eval_games.matches(policy, episodes, "matrix")
        seconds = self.allowance.for_task_test() / len(matches)
        with self.allowance.unstoppable():
            return [self.allowance.play(match, seconds).episodes.reported() for match in matches]

    def _play(self, policy: Policy, seconds: float) -> list[Played]:
        matches = self.eval_games.matches(policy, self._settings.episodes)
        played = [self.allowance.play(x, seconds, not self._loop.is_finished) for x in matches]
        draws = self._settings.sample or policy.mixes or policy.model.epsilon
        self.stalls = "" if draws else played[-1].episodes.stalls
        return played

    def _note(self, played: Played) -> None:
        count = played.episodes.size
        values = played.episodes.reported().get(self._settings.played_metric, np.zeros(count))
        error = float(values.std(ddof=len(values) > 1)) / sqrt(len(values))
        entry = {"mean": float(values.mean()), "error": error, "episodes": len(values)}
        self.history.append({"step": self._loop.step, **entry})

    def _rating_of(self, policy: Policy, seconds: float) -> dict[str, float]:
        """Rate it on Elo's scale, by games against the last one rated. The untrained one has 0."""
        match = self.eval_games.duel(policy, self._rated, self._settings.episodes, "rating")
        episodes, _, is_cut_short = self.allowance.play(match, seconds, not self._loop.is_finished)
        if is_cut_short:
            return {RATING: self.latest_score or 0.0}
        wins = float(np.sum(episodes.reported().get("win", 0)))
        others = match.games.turn.seats.mean() - 1
        odds = (wins + 0.5) / (episodes.size - wins + 0.5 * others)  # the halves keep it finite
        rating = (self.latest_score or 0.0) + 400 * log10(odds * others)
        return {RATING: rating, "win_against_previous": wins / episodes.size}

    def snapshot(self) -> State:
        """Return all that an evaluation changes."""
        return vars(self) | {"history": self.history[:], "spent": self.allowance.state()}

    def go_back_to(self, snapshot: State) -> None:
        self.allowance.restore(snapshot.pop("spent"))
        vars(self).update(snapshot)

    def write_policies(self) -> None:
        policies = self._policies(self._draws)
        (last := next(iter(policies.values()))).save(self._folder.last)
        for name in filter(None, policies):
            policies[name].save(self._folder.learner(name))
        (last if self.score is None else self.policy).save(self._folder.best)

    def state(self) -> State:
        state: State = {"score": self.latest_score, "best_score": self.score}
        state |= {"best": self.policy.to_state(), "history": self.history[:]}
        state |= {"allowance": self.allowance.state(), "draws_its_moves": self._draws}
        state |= {"is_stale": self._is_stale}
        is_rated = self._settings.metric == RATING
        return state | {"rated": self._rated.to_state()} if is_rated else state

    def restore(self, state: State, network: str) -> None:
        self.latest_score, self.score = state["score"], state["best_score"]
        self.policy, self.history = policy_from_state(state["best"], network), state["history"]
        self.allowance.restore(state["allowance"])
        self._draws, self._is_stale = state["draws_its_moves"], state["is_stale"]
        if "rated" in state:
            self._rated = policy_from_state(state["rated"], network)


def _is_clearly_better(ours: list[Played], theirs: list[Played], metric: str) -> bool:
    """Return whether the lead is more than its standard error."""
    one, other = (
        np.concatenate([x.episodes.reported().get(metric, np.zeros(x.episodes.size)) for x in own])
        for own in (ours, theirs)
    )
    return bool(one.mean() - other.mean() > sqrt(one.var() / len(one) + other.var() / len(other)))


def _means(played: list[Played], by_task: bool) -> dict[str, float]:
    """Return each metric's mean over the games, and `by_task` in each as `task-N/NAME`."""
    results = (match.episodes.reported() for match in played)
    each = [{name: float(x.mean()) for name, x in result.items()} for result in results]
    names = dict.fromkeys(name for means in each for name in means)
    # A game that says `win` only on a win has won nothing where it never said so.
    found = {n: fmean(m.get(n, 0.0) for m in each if n in m or n == "win") for n in names}
    for number, means in enumerate(each if by_task else (), 1):
        found |= {f"task-{number}/{name}": mean for name, mean in means.items()}
    return found
