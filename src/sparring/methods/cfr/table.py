"""From a strategy over a game's tree to a policy that finds its own place in that tree."""

import numpy as np

from sparring.games.protocol import GameSpec
from sparring.learning.experience.frames import NO_MOVE
from sparring.learning.regret import BySequence, SequenceForm
from sparring.networks.lookup import lookup_for
from sparring.networks.tables import LEAST_PROBABILITY, StrategyTable, TableArrays, view_numbers


class TableLayout:
    def __init__(self, form: SequenceForm, spec: GameSpec, large_return: float) -> None:
        self._form, tree = form, form.tree
        views, numbers = len(tree.masks), view_numbers(spec, tree.observations, tree.masks, np)
        self._remembers = len(tree.view) > views
        self._decision = tree.decision[form.seats :]
        self._column = np.arange(len(self._decision)) - self._decision.searchsorted(self._decision)
        earlier, is_first = tree.decision[tree.parent], tree.depth == 0
        keys = np.c_[tree.view, views + earlier, tree.action[tree.parent]].astype(np.float32)
        keys[is_first, 1:] = 0, NO_MOVE
        keys = keys if self._remembers else keys[:1]
        by_view, view_depth = lookup_for(numbers, numbers.shape[1] - spec.actions)
        by_key, key_depth = lookup_for(keys, 3)
        self._fixed = by_view, by_key, keys
        sizes = len(self._decision), large_return, view_depth, key_depth
        self.model = StrategyTable(spec, *sizes, int(self._remembers))

    def arrays(self, strategy: BySequence) -> TableArrays:
        form, tree = self._form, self._form.tree
        strategy = form.strategy(strategy + LEAST_PROBABILITY)  # so that every value is defined
        values, reach = form.action_values(strategy)
        actions = self._by_decision(tree.action + 1).astype(np.int32) - 1
        own = [self._by_decision(x) for x in (strategy, values)]
        # A view's row is the mean over its decisions, by how often each comes up.
        often = self._by_decision(reach * form.plan(strategy)).sum(axis=-1).clip(1e-200)
        shares = (often / np.bincount(tree.view, often)[tree.view])[:, None]
        pooled = np.zeros((2, len(tree.masks), actions.shape[1]))
        for total, each in zip(pooled, own, strict=True):
            np.add.at(total, tree.view, shares * each)
        rows = [actions[np.unique(tree.view, return_index=True)[1]], *pooled]
        if self._remembers:
            pairs = zip(rows, (actions, *own), strict=True)
            rows = list(map(np.vstack, pairs))
        logits = np.log(rows[1].clip(LEAST_PROBABILITY)).astype(np.float32)
        return TableArrays(rows[0], logits, rows[2].astype(np.float32), *self._fixed)

    def _by_decision(self, numbers: np.ndarray) -> np.ndarray:
        rows = np.zeros((len(self._form.tree.view), self._column.max() + 1))
        rows[self._decision, self._column] = numbers[self._form.seats :]
        return rows
