"""Picking a run's best policy, and keeping its policy files up to date."""

from sparring.base.archive import State
from sparring.base.errors import SparringError
from sparring.base.settings import Table
from sparring.models.policy import Policy
from sparring.models.policy_files import policy_from_state
from sparring.training.listeners.evaluator import Evaluator
from sparring.training.listeners.settings import RATING
from sparring.training.loop import Loop
from sparring.training.runs.folder import RunFolder


class BestPolicy:
    def __init__(self, loop: Loop, evaluator: Evaluator, game: Table, folder: RunFolder) -> None:
        """`game` is what the policies are to remember of the game's settings."""
        self._loop, self.evaluator, self._game, self._folder = loop, evaluator, game, folder
        self.policy = self.latest()
        self.score: float | None = None
        self.latest_score: float | None = None
        self._rated, self.summary = self.policy, ""  # the last to be rated, and how it did in words

    def latest(self) -> Policy:
        return self._loop.policy(self._game)

    def evaluate(self, by_task: bool) -> dict[str, float]:
        """Return the best learner's metrics, and where there are several each one's by name."""
        metric, policies = self.evaluator.settings.metric, self._loop.policies(self._game)
        each = {name: self.evaluator.means(policy, by_task) for name, policy in policies.items()}
        for name, policy in policies.items() if metric == RATING else ():
            each[name] |= self._rating_of(policy)
        leader = max(each, key=lambda name: each[name].get(metric, 0.0))
        means = each[leader]
        if metric not in (*means, "win"):  # a game may mention `win` only when it is won
            raise SparringError(f"eval.metric = {metric!r}: the game did not report it.")
        self.latest_score = means.get(metric, 0.0)
        self.summary = f"{metric} {self.latest_score:,.{2 if abs(self.latest_score) < 100 else 0}f}"
        if metric == RATING:
            self._rated, others = policies[leader], " and ".join(self.evaluator.settings.against)
            self.summary += f", wins {means.get('win', 0):.0%} against {others} and "
            self.summary += f"{means['win_against_previous']:.0%} against its last generation"
        keeps_latest = self.evaluator.settings.keep == "latest"
        if keeps_latest or self.score is None or self.latest_score >= self.score:
            self.policy, self.score = policies[leader], self.latest_score
            self.policy.save(self._folder.best)
        if len(each) > 1:
            means = means | {f"{n}/{key}": x for n, own in each.items() for key, x in own.items()}
        return {f"eval/{name}": mean for name, mean in means.items()}

    def _rating_of(self, policy: Policy) -> dict[str, float]:
        """Rate it on Elo's scale, by games against the last one rated. The untrained one has 0."""
        lead, share = self.evaluator.lead_over(policy, self._rated)
        return {RATING: (self.latest_score or 0.0) + lead, "win_against_previous": share}

    def write_policies(self) -> None:
        policies = self._loop.policies(self._game)
        (last := next(iter(policies.values()))).save(self._folder.last)
        for name in filter(None, policies):
            policies[name].save(self._folder.learner(name))
        (last if self.score is None else self.policy).save(self._folder.best)

    def state(self) -> State:
        state = dict(score=self.latest_score, best_score=self.score, best=self.policy.to_state())
        is_rated = self.evaluator.settings.metric == RATING
        return state | {"rated": self._rated.to_state()} if is_rated else state

    def restore(self, state: State, network: str) -> None:
        self.latest_score, self.score = state["score"], state["best_score"]
        self.policy = policy_from_state(state["best"], network)
        if "rated" in state:
            self._rated = policy_from_state(state["rated"], network)
