"""CFR's learner. It learns from the game's tree, and its self-play only shows how it stands."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from sparring.games.protocol import Actions, Games, Indices
from sparring.games.tree import GameTree, unfold
from sparring.games.tree_size import MAX_POSITIONS, deals_to_sample, plan_for, size_of_tree
from sparring.games.walker import UnlistedLuckError
from sparring.learning.experience.frames import StreamMemory
from sparring.learning.experience.streams import Experience, ExperienceLayout
from sparring.learning.regret import BySequence, SequenceForm, discounted
from sparring.learning.schedules import Clock
from sparring.methods.cfr.settings import CFRSettings
from sparring.methods.cfr.table import TableLayout
from sparring.methods.explorer import TrainingPlayer
from sparring.methods.learner import Learner, Setup
from sparring.play.policy import Policy
from sparring.runtime.errors import SparringError
from sparring.runtime.memory import collector_paused
from sparring.runtime.output import said_if_slow
from sparring.runtime.seeds import episode_seeds, stream
from sparring.runtime.team import Team
from sparring.schema.settings import RawSettings
from sparring.storage.archive import State

_ITERATIONS_A_SHOWING, _MICROSECONDS_AN_END = 128, 0.06


class NoExperience(Experience):
    def record(self, *_: Any) -> None:
        pass

    add_rewards = terminate = truncate = record  # type: ignore[assignment]


class Showing(TrainingPlayer[CFRSettings, NoExperience]):
    """Plays a recent average strategy."""

    def __init__(self, learner: "CFR", policy: Callable[[], Policy]) -> None:
        super().__init__(learner.settings, learner.experience, learner.rng)
        layout, self._policy = learner.experience.layout, policy
        self._memory = StreamMemory(layout.spec, layout.streams, frames=1, units=1)

    def choose(self, games: Games, which: Indices) -> Actions:
        policy, (streams, stacks, mask, _) = self._policy(), self.experience.decisions.of(which)
        stacks = self._memory.stack(streams, tuple(stack[:, 0] for stack in stacks))
        if policy.remembers:
            logits = policy.advance(self._memory, streams, stacks, mask, games.count)
        else:
            logits = policy.logits_of(stacks[:-2], mask)
        actions = policy.unsearched(logits, mask, self.rng, samples=True)
        self._memory.note_moves(streams, actions)
        return actions

    def begin_episodes(self, streams: Indices) -> None:
        self._memory.forget(streams)

    def state(self) -> State:
        return {"memory": self._memory.arrays()}

    def restore(self, state: State) -> None:
        self._memory.restore(state["memory"])


class CFR(Learner[CFRSettings, NoExperience]):
    def __init__(self, settings: CFRSettings, experience: NoExperience, setup: Setup) -> None:
        super().__init__(settings, experience, setup)
        self._setup, self._spec = setup, experience.layout.spec
        self._iterations = self._deals = 0
        self._shown: Policy | None = None

    @cached_property
    def _form(self) -> SequenceForm:
        """Made when it is first needed, so that a resumed run can take its checkpoint's."""
        with said_if_slow("Writing out every position of the game."), collector_paused():
            return SequenceForm(self._written_out())

    @cached_property
    def _sums(self) -> np.ndarray:
        """The regrets, the sum of the plans, and that sum as it was when it was last shown."""
        return np.zeros((3, len(self._form.tree.action)))

    @cached_property
    def _layout(self) -> TableLayout:
        return TableLayout(self._form, self._spec, 1 / self.settings.reward_scale)

    def _written_out(self) -> GameTree:
        assert self._setup.game
        with self._setup.game.walking() as walker:
            if not (plan := plan_for(walker, size := size_of_tree(walker), at_any_cost=True)):
                raise SparringError(
                    f"cfr cannot solve this game: it has far more than {MAX_POSITIONS:,} "
                    "positions, or may never end. Leave agent.kind out."
                )
            try:
                tree = None if plan.deals else unfold(walker)
            except UnlistedLuckError:  # on a line that the estimate did not meet
                tree = None
            if tree is None:
                self._deals = plan.deals or deals_to_sample(walker, size)
                seeds = episode_seeds(stream(self._setup.seed, "deals"), self._deals)
                tree = unfold(walker, seeds.tolist())
        # A table does not read the slots, which are most of an observation.
        leaves = zip(self._spec.leaves, tree.observations, strict=True)
        return tree._replace(observations=tuple(x for leaf, x in leaves if not leaf.is_slots))

    @staticmethod
    def new_experience(settings: CFRSettings, layout: ExperienceLayout, team: Team) -> NoExperience:
        return NoExperience(layout)

    def stat_names(self) -> tuple[str, ...]:
        return ()

    def explorer(self) -> Showing:
        return Showing(self, self._showing)

    def _showing(self) -> Policy:
        self._shown = self._shown or self._policy_of(self._sums[2], {}, 0)
        return self._shown

    def learn(self, now: Clock) -> None:
        due = (now.step + self.experience.layout.games) // self.settings.learn_every
        while self._iterations < due:
            self._iterate()
            if self._iterations % _ITERATIONS_A_SHOWING == 0:
                self._sums[2], self._shown = self._sums[1], None

    def _iterate(self) -> None:
        """Update each seat in turn. An iteration's plan counts by the square of its number."""
        form, (regrets, plans, _) = self._form, self._sums
        self._iterations += 1
        for seat in range(form.seats):
            plan = form.plan(strategy := form.strategy(regrets))
            regrets += form.regrets(seat, strategy, plan)
            plans += self._iterations**2 * plan * (form.seat == seat)
        regrets[:] = discounted(regrets, self._iterations)

    def pace_for(self, move: float, copy: float) -> float:
        tree = self._form.tree
        sweep = _MICROSECONDS_AN_END * (len(tree.ends) + len(tree.action))
        return move + sweep / self.settings.learn_every

    def policy(self, game: RawSettings, step: int) -> Policy:
        return self._policy_of(self._sums[1], game, step)

    def _policy_of(self, plans: BySequence, game: RawSettings, step: int) -> Policy:
        arrays = self._layout.arrays(self._form.strategy(plans))
        return Policy(self._layout.model, arrays, game, step)

    def solution(self) -> State:
        exploitability = self._form.exploitability(self._form.strategy(self._sums[1]))
        sizes = {"decisions": len(self._form.tree.view), "deals": self._deals}
        return sizes | {"iterations": self._iterations, "exploitability": exploitability}

    def take_metrics(self, now: Clock) -> dict[str, float]:
        return {key: x for key, x in self.solution().items() if key not in ("decisions", "deals")}

    def start_from(self, policy: Policy, earlier: State | None) -> None:
        raise SparringError("cfr solves the game from its rules, so it takes no start_from.")

    def plotted(self) -> dict[str, Any]:
        return {}

    def state(self) -> State:
        tree = self._form.tree._asdict()
        counts = {"iterations": self._iterations, "deals": self._deals}
        return counts | {"tree": tree, "sums": self._sums, "rng": self.rng.bit_generator.state}

    def restore(self, state: State) -> None:
        self._form, self._sums = SequenceForm(GameTree(**state["tree"])), state["sums"].copy()
        self._iterations, self._deals = state["iterations"], state["deals"]
        self.rng.bit_generator.state = state["rng"]
