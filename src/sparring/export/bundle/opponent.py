"""A computer opponent for one game, exported by Sparring. It needs only NumPy and onnxruntime.

    from opponent import Opponent

    opponent = Opponent()
    game.play(opponent.choose(game, level=6))

Keep it in one folder with model.onnx, the network, and encoding.json, which says how the game's
observations and moves become numbers. You may change this file, and ship it with your program.
"""

import json
import os
import time
from collections.abc import Callable, Set
from dataclasses import dataclass, field
from math import ceil, inf, log2, sqrt
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from sparring.games.plain.cards import CardPlanes
from sparring.games.plain.copies import copier_for, redeal
from sparring.games.plain.moves import MoveSlots, numbering_for
from sparring.games.plain.parts import size_of
from sparring.games.plain.records import marks_in, split_mark
from sparring.games.plain.values import (
    as_dict,
    as_list,
    bits_of,
    checksum,
    class_name,
    form_of,
    is_number,
    text_of,
)

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # onnxruntime reads it on import

import onnxruntime

MOST_SIMULATIONS = 1_000_000


class Opponent:
    def __init__(self) -> None:
        folder = Path(__file__).parent
        self.about = json.loads((folder / "encoding.json").read_text(encoding="utf-8"))
        self.numbering = numbering_for(self.about)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # one position is too little work to share
        model = (folder / "model.onnx").read_bytes()
        self.session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self.reset()

    def reset(self) -> None:
        """Forget the last game. An opponent with memory needs this before each new one."""
        self.recalled: dict[int, dict[str, np.ndarray]] = {}  # by seat

    def choose(
        self,
        game: Any,
        sims: int | None = None,
        seconds: float | None = None,
        level: int | None = None,
        seed: int | None = None,
    ) -> Any:
        """Return one of the game's legal moves, and leave the game as it was.

        Args:
            sims: Simulations to search with. 0 is the bare network. By default, as it was trained.
            seconds: Search for about this long instead.
            level: From 1, a beginner, to 10, its full strength and the default.
            seed: Makes its choice repeatable.
        """
        if self.about["is_solved"]:  # a search could only make it easier to read
            sims, seconds = 0, None
        self.check(game, sims, seconds, level)
        if sims is None and not seconds:
            sims = 0 if self.why_no_search(game) else self.about["simulations"]
        ladder = self.about["levels"]["searching" if sims or seconds else "bare"]
        share, blur = ladder[(level or len(ladder)) - 1]  # of the search, and in logits

        rng, position = np.random.default_rng(seed), self.read(game)
        noise = self.gumbel(rng)[list(position.actions)]
        noise += blur * rng.random(len(noise)) if blur else 0
        if not (share and (sims or seconds)) or len(position.moves) == 1:
            logits, _, *memory = self.evaluate(position)
            choice = int(np.argmax(logits + noise))
            if self.about["epsilon"] and rng.random() < self.about["epsilon"]:
                choice = int(rng.integers(len(position.moves)))
            if memory:
                action = np.array([position.actions[choice]], "f")
                self.recalled[position.player] = {"last_action": action, "memory": memory[0]}
            return position.moves[choice]
        search = Lookahead if game.hidden_information else Tree

        def best_after(count: int) -> Any:
            return position.moves[search(self, game, rng).best(count, noise)]

        if sims:
            return best_after(min(max(round(sims * share), 4), sims))
        return within((seconds or 0) * share, best_after)

    def gumbel(self, rng: np.random.Generator, *rows: int) -> np.ndarray:
        """Return noise for every action that makes the highest logit a draw, if it mixes."""
        shape = *rows, self.about["actions"]
        return rng.gumbel(size=shape) if self.about["mixes"] else np.zeros(shape)

    def check(self, game: Any, sims: Any, seconds: Any, level: Any) -> None:
        if game.players != (seats := self.about["seats"]):
            raise ValueError(f"The opponent is for {seats} players, not {game.players}.")
        if game.scores() is not None:
            raise ValueError("The game is over, so there is no move to choose.")
        for name, value, low, high in (
            ("level", level, 1, 10),
            ("sims", sims, 0, MOST_SIMULATIONS),
        ):
            if value is not None and not (
                isinstance(value, Integral) and low <= int(value) <= high
            ):
                raise ValueError(f"{name} is a whole number from {low} to {high:,}, not {value!r}.")
        if seconds is not None and not (is_number(seconds) and 0 < seconds <= 3600):
            raise ValueError(f"seconds is a number above 0 and up to 3,600, not {seconds!r}.")
        if seconds and sims is not None:
            raise ValueError("A search is given sims or seconds, and not both.")
        if (sims or seconds) and (reason := self.why_no_search(game)):
            raise ValueError(f"The opponent cannot search: {reason}.")

    def why_no_search(self, game: Any) -> str:
        if self.about["memory"]:
            return "it has memory, and does not know what the other seats remember"
        if game.hidden_information:
            return "" if hasattr(game, "resample") else "the game has no resample(player)"
        return "" if self.about["has_values"] else "its network does not value positions"

    def read(self, game: Any) -> "Position":
        """Return all that the network is told: what the mover sees, and may do."""
        legal = self.numbering.number(list(game.legal_moves()))
        inputs = encode(self.about["observation"], game.observe(game.player))
        actions, slots = sorted(legal), None
        if isinstance(self.numbering, MoveSlots):
            slots = np.frombuffer(legal.parts, self.numbering.dtype).reshape(len(legal), -1)
            slots = slots[np.argsort(list(legal))].astype(np.float32)
            inputs += mark_legal_cells(self.numbering, slots)
        moves = [legal[action] for action in actions]
        return Position(
            int(game.player), tuple(inputs), tuple(actions), moves, legal.are_constant, slots
        )

    def evaluate(self, position: "Position") -> list[np.ndarray]:
        """Return each move's logit, the values from the mover's on, and any next memory."""
        inputs, seat = np.array([position.inputs], "f"), np.array([position.player], "f")
        feed = {"inputs": inputs, "seat": seat}
        if self.about["lists_moves"]:  # the network is shown the legal moves alone
            logits, values = self.session.run(None, feed | {"slots": position.slots})
            return [logits[0].astype(float), values[0].astype(float)]
        actions = list(position.actions)
        feed["mask"] = np.zeros((1, self.about["actions"]), bool)
        feed["mask"][0, actions] = True
        if position.slots is not None:
            feed["slots"] = np.zeros((1, self.about["actions"], position.slots.shape[1]), "f")
            feed["slots"][0, actions] = position.slots
        if units := self.about["memory"]:
            blank = {"last_action": np.full(1, -1, "f"), "memory": np.zeros((1, units), "f")}
            feed |= self.recalled.get(position.player, blank)
        logits, values, *memory = self.session.run(None, feed)
        return [logits[0, actions].astype(float), values[0].astype(float), *memory]


@dataclass(frozen=True)
class Position:
    player: int
    inputs: tuple[float, ...]
    actions: tuple[int, ...]
    moves: list[Any] = field(compare=False)  # the game's own, for each of `actions`
    are_constant: bool  # or else the moves may hold pieces of the game that listed them
    slots: Any = field(compare=False)  # the parts of each, if the network scores moves by those


def within(seconds: float, best_after: Callable[[int], Any]) -> Any:
    """Search ever longer while there is time. A search has to know its budget at the start."""
    deadline, count = time.monotonic() + seconds, 8
    while True:
        start, move = time.monotonic(), best_after(count)
        now = time.monotonic()
        fitting = min(
            int(0.9 * count * (deadline - now) / max(now - start, 1e-9)), MOST_SIMULATIONS
        )
        if fitting <= count:
            return move
        count = fitting if fitting < 40 * count else 6 * count


# Searching


class Search:
    """Its copies of the game have other luck, so that it cannot know the real future."""

    def __init__(self, opponent: Opponent, game: Any, rng: np.random.Generator) -> None:
        self.opponent, self.about, self.game, self.rng = opponent, opponent.about, game, rng
        self.has_rivals = game.players > 1 and not getattr(game, "cooperative", False)
        self.pays_the_win = self.has_rivals and getattr(game, "plays_for", "win") == "win"

    def renew_luck(self) -> None:
        self.copier = copier_for(self.game, int(self.rng.integers(2**63)))

    def after(self, game: Any, position: Position, move: int) -> Any:
        """Return a copy of one of its copies, with a move played."""
        game = self.copier.copy_again(game)
        game.play((position if position.are_constant else self.opponent.read(game)).moves[move])
        return game

    def rewards(self, game: Any) -> np.ndarray | None:
        """At the end, pay rivals their share of the win: 1 for all of it, 0 for an even share."""
        if (scores := game.scores()) is None:
            return None
        seats = range(game.players)
        scores = np.array([scores] if is_number(scores) else [scores[n] for n in seats], float)
        wins = (scores == scores.max()) / np.sum(scores == scores.max())
        return (len(seats) * wins - 1) / (len(seats) - 1) if self.pays_the_win else scores


class Node:
    """A position in a tree. Its arrays have a row for each move, and its values are by seat."""

    def __init__(self, value: np.ndarray, game: Any = None, position: Any = None, logits: Any = ()):
        self.game, self.position, self.logits = game, position, logits
        self.estimate = self.value = value
        self.is_solved, self.draws, self.arrivals = game is None, 0, 0
        self.outcomes: list[dict[Any, Node]] = [{} for _ in logits]  # several, after a lucky move
        self.visits, self.q = np.zeros(len(logits)), np.zeros((len(logits), len(value)))
        self.is_chance, self.is_proven = np.zeros((2, len(logits)), bool)


class Tree(Search):
    """Where nothing is hidden: Gumbel search (Danihelka et al. 2022), with luck and proofs."""

    def best(self, simulations: int, noise: np.ndarray) -> int:
        """Share the simulations among the likeliest moves, and now and then halve those."""
        self.renew_luck()
        root = self.node_for(game := self.copier.copy(self.game), self.opponent.read(game))
        running, done = list(range(len(noise))), 0
        if (
            not self.about["mixes"]
            and root_width(len(noise), simulations) < len(noise) <= simulations
        ):
            while done < len(noise) and not root.is_solved:  # so that it can overlook no move
                self.simulate(root, done)
                done += 1
        budget = simulations - done
        width = root_width(len(noise), budget)
        phases = ceil(log2(width))
        while done < simulations and not root.is_solved:
            order = np.argsort(-(self.scores(root) + noise), kind="stable")
            running = sorted([m for m in order if root.visits[m] or not done][:width])
            for _ in range(max(budget // phases // width, 1) * width):
                if done == simulations or root.is_solved:
                    break
                if root.is_proven[running].all():  # another move gets its turn
                    scores = np.where(root.is_proven, -inf, self.scores(root) + noise)
                    running.append(int(scores.argmax()))
                unproven = [m for m in running if not root.is_proven[m]]
                self.simulate(root, min(unproven, key=root.visits.__getitem__))
                done += 1
            width = max((width + 1) // 2, 2)
        q, scores = self.completed(root), self.scores(root) + noise
        scores[running] += 1e3
        if root.is_solved:
            is_candidate = root.is_proven & (q >= root.value[root.position.player])
        else:
            is_candidate = ~root.is_proven | (q >= q.max())
        return int(np.where(is_candidate, scores, -inf).argmax())

    def simulate(self, node: Node, move: int) -> None:
        child, is_new = self.follow(node, move)
        if not (is_new or child.is_solved):
            policy = softmax(self.scores(child))
            self.simulate(child, int(np.argmax(policy - child.visits / (1 + child.visits.sum()))))
        child.arrivals += 1
        node.visits[move] += 1
        node.is_proven[move] = child.is_solved and not node.is_chance[move]
        outcomes, discount = node.outcomes[move].values(), self.about["discount"]
        total = sum(x.draws * x.value * (1 if x.game is None else discount) for x in outcomes)
        node.q[move] = total / sum(x.draws for x in outcomes)

        proven = np.where(node.is_proven, node.q[:, node.position.player], -inf)
        node.is_solved = bool(node.is_proven.all() or (self.pays_the_win and proven.max() >= 1))
        mean = (node.estimate + node.visits @ node.q) / (1 + node.visits.sum())
        node.value = node.q[proven.argmax()].copy() if node.is_solved else mean

    def follow(self, node: Node, move: int) -> tuple[Node, bool]:
        """Return the position that a move leads to, and whether it is new."""
        outcomes = node.outcomes[move]
        has_room = node.is_chance[move] and len(outcomes) < 1 + 2 * sqrt(node.visits[move])
        if outcomes and not has_room:
            return min(outcomes.values(), key=lambda x: x.arrivals / x.draws), False
        game = self.after(node.game, node.position, move)
        rewards = self.rewards(game)
        key: Any = self.opponent.read(game) if rewards is None else tuple(rewards)
        node.is_chance[move] |= self.copier.was_drawn_from()
        if is_new := key not in outcomes:
            outcomes[key] = self.node_for(game, key) if rewards is None else Node(rewards)
        outcomes[key].draws += 1
        return outcomes[key], is_new

    def node_for(self, game: Any, position: Position) -> Node:
        logits, values = self.opponent.evaluate(position)
        if len(values) < game.players:  # partners get the mover's value, and rivals share the loss
            others = game.players - 1
            values = np.append(values, [-values / others if self.has_rivals else values] * others)
        logits = logits / self.about["sharpness"]
        return Node(np.roll(values, position.player), game, position, logits)

    def completed(self, node: Node) -> np.ndarray:
        """Return each move's value to the mover. An unvisited one gets a mix of the others'."""
        player, is_seen, total = node.position.player, node.visits > 0, node.visits.sum()
        priors, q = softmax(node.logits).clip(1e-30) * is_seen, node.q[:, player]
        mixed = (node.estimate[player] + total * (priors @ q) / (priors.sum() or 1)) / (1 + total)
        return np.where(is_seen, q, mixed)

    def scores(self, node: Node) -> np.ndarray:
        scale = 0.3 * (50 + node.visits.max()) / self.about["large_return"]
        return node.logits + scale * self.completed(node)


def root_width(moves: int, simulations: int) -> int:
    """Return how many moves halving begins with."""
    return min(moves, max(16, simulations // 32), max(simulations // 4, 2))


class Lookahead(Search):
    """Where something is hidden: play the likeliest moves out, in redeals of what is unseen."""

    def best(self, playouts: int, noise: np.ndarray) -> int:
        position = self.opponent.read(self.game)
        prior, width = self.opponent.evaluate(position)[0] + noise, len(noise)
        while width > 2 and playouts < 4 * width * ceil(log2(width)):
            width -= 1
        running, phases = np.argsort(-prior)[:width], ceil(log2(width))
        returns = np.zeros((width, 0))  # by move and redeal
        for _ in range(phases):
            deals, at_once = max(playouts // phases // len(running), 1), 1024 // len(running) or 1
            for first in range(0, deals, at_once):
                more = self.play_out(position, running, min(at_once, deals - first))
                returns = np.column_stack([returns, more])
            leads = returns - returns.mean(axis=0)
            spread = max(sqrt(returns.var(axis=0, ddof=1).mean()), 1e-12)
            # Playouts have to outweigh the network's own opinion. The worse half is dropped.
            scores = prior[running] + self.about["trust"] * leads.sum(axis=1) / spread
            kept = np.argsort(-scores)[: ceil(len(running) / 2)]
            running, returns = running[kept], returns[kept]
        return int(running[0])

    def play_out(self, start: Position, moves: np.ndarray, deals: int) -> np.ndarray:
        """Return what each move brings in each redeal, when every seat plays by what it sees."""
        self.renew_luck()
        redealt = [self.copier.copy(self.game) for _ in range(deals)]
        for game in redealt:
            redeal(game, self.copier.luck)
        starts = list(map(self.opponent.read, redealt))
        live = {
            (row, deal): (redealt[deal], starts[deal], move)
            for deal in range(deals)
            for row, move in enumerate(moves)
        }
        returns = np.zeros((len(moves), deals))
        for later in range(1000):
            games = {place: self.after(*step) for place, step in live.items()}
            for place, game in list(games.items()):
                if (rewards := self.rewards(game)) is not None:
                    returns[place] = self.about["discount"] ** later * rewards[start.player]
                    del games[place]
            if not games:
                break
            noise, live = self.opponent.gumbel(self.rng, deals), {}  # one draw for a whole redeal
            for (row, deal), game in games.items():
                position = self.opponent.read(game)
                logits, values = self.opponent.evaluate(position)
                is_own_turn = position.player == start.player and later >= 5
                if is_own_turn and self.about["values_playouts"]:
                    returns[row, deal] = self.about["discount"] ** (later + 1) * values[0]
                else:
                    logits += noise[deal, list(position.actions)]
                    live[row, deal] = game, position, int(logits.argmax())
        return returns


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max())
    return odds / odds.sum()


# Encoding. A value that training never met is placed by a checksum of its text.

ABSENT, SPARE_KINDS, SPARE_COUNTS = object(), 2, 8


def encode(schema: dict[str, Any], value: Any) -> list[float]:
    """Return the network's inputs for part of an observation. They are all 0 if it is ABSENT."""
    if (kind := schema["kind"]) == "value":
        return encode_value(schema, value)
    if kind == "class":
        return encode_value(schema["cell"], class_name(value) or ABSENT)
    if kind == "board":
        return encode_board(schema, value)
    if kind == "marks":
        return encode_marks(schema, value)
    if kind == "dict":
        return encode_dict(schema, value)
    if kind == "cards":
        return encode_cards(schema, None if value is ABSENT else value)
    if kind == "set":
        known = schema["categories"]
        counts = [0.0] * (len(known) + SPARE_COUNTS)
        for text in map(text_of, value if isinstance(value, Set) else as_list(value)):
            slot = (
                known.index(text) if text in known else len(known) + checksum(text) % SPARE_COUNTS
            )
            counts[slot] = min(counts[slot] + 1, 255)
        return counts
    if kind == "parts":
        fitting = ("any", form_of(value))
        parts = [(part, value if form in fitting else ABSENT) for form, part in schema["forms"]]
    else:
        places = schema["items"] if kind == "list" else [schema["cell"]] * schema["length"]
        parts = list(zip(places, [*as_list(value), *[ABSENT] * len(places)], strict=False))
    return [x for part, item in parts for x in encode(part, item)]


def encode_value(schema: dict[str, Any], value: Any) -> list[float]:
    known, is_amount = schema["categories"], schema["number"] and is_number(value)
    flags = [0.0] * (len(known) + SPARE_KINDS * schema["open"])
    if value is not ABSENT and (text := text_of(value)) in known:
        flags[known.index(text)] = 1
    elif value is not ABSENT and schema["open"] and not is_amount:
        bits = checksum(text) | 1 << len(flags) - 1
        flags = [bits >> n & 1 for n in range(len(flags))]
    set_bits = bits_of(value, schema.get("bits", 0)) if is_amount else []
    flags += [place in set_bits for place in range(schema.get("bits", 0))]
    return flags + [float(value) if is_amount and abs(value) < 1e30 else 0] * schema["number"]


def encode_board(schema: dict[str, Any], value: Any) -> list[float]:
    rows, columns, (top, left) = schema["rows"], schema["columns"], schema["origin"] or (0, 0)
    if schema.get("flat"):
        return encode({"kind": "row", "length": rows * columns, "cell": schema["cell"]}, value)
    lines = [as_list(line) for line in as_list(value)]
    if schema["origin"]:
        cells = dict.fromkeys(value, True) if isinstance(value, Set) else as_dict(value)
    elif sum(map(len, lines)) == rows * columns:
        return [x for line in lines for cell in line for x in encode_value(schema["cell"], cell)]
    else:
        cells = {(r, c): cell for r, line in enumerate(lines) for c, cell in enumerate(line)}
    board = np.zeros((rows, columns, len(encode_value(schema["cell"], ABSENT))))
    for key, cell in cells.items():  # beyond its edge, the board wraps round
        if isinstance(key, tuple) and len(key) == 2 and all(isinstance(x, Integral) for x in key):
            board[(key[0] - top) % rows, (key[1] - left) % columns] += encode_value(
                schema["cell"], cell
            )
    return board.ravel().tolist()


def encode_marks(schema: dict[str, Any], value: Any) -> list[float]:
    rows, columns, (top, left) = schema["rows"], schema["columns"], schema["origin"]
    board = np.zeros((rows, columns, len(encode_value(schema["cell"], ABSENT))))
    how = schema["at"], schema.get("by_class", False)
    marks = (split_mark(item, *how) for item in marks_in(value, schema["holder"]))
    for (row, column), thing in filter(None, marks):
        cell, new = (
            board[(row - top) % rows, (column - left) % columns],
            encode_value(schema["cell"], thing),
        )
        cell += new
        if schema["cell"]["number"] and is_number(thing):  # flags add up, and numbers do not
            cell[-1] = new[-1]
    return board.ravel().tolist()


def encode_cards(schema: dict[str, Any], value: Any) -> list[float]:
    if "planes" not in schema:
        schema["planes"] = CardPlanes(schema)  # kept, as it remembers the cards that it has read
    ones, places, numbers = list[int](), list[int](), list[float]()
    schema["planes"].write(value, ones, places, numbers)
    inputs = np.bincount(np.array(ones, int), minlength=schema["planes"].size).astype(float)
    inputs[places] = numbers
    return inputs.tolist()


def encode_dict(schema: dict[str, Any], value: Any) -> list[float]:
    entries = {text_of(key): (key, item) for key, item in as_dict(value).items()}
    inputs: list[float] = []
    for text, part in schema["fields"].items():
        inputs += [text in entries] * schema["sparse"]
        inputs += encode(part, entries.pop(text, (None, ABSENT))[1])
    new = [checksum(text_of(entry)) | 1 for entry in entries.values()]
    return inputs + [sum(bits >> n & 1 for bits in new) for n in range(SPARE_COUNTS)]


def mark_legal_cells(numbering: Any, slots: np.ndarray) -> list[float]:
    """Return a flag for each cell that a move may name, which is 1 if a legal move does."""
    roles, named = zip(numbering.parts.roles, numbering.parts.firsts, strict=True), set(slots.flat)
    cells = (range(first, first + size_of(role)) for role, first in roles if role["type"] == "cell")
    return [part in named for own in cells for part in own]
