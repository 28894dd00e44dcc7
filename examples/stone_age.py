"""A trimmed Stone Age, the worker-placement game by Bernd Brunnhofer, for two to four.

In turn, each player sends people to one place where they have none yet, until all are out. Then
each collects. A gatherer rolls a die, and the group's total, with any tools added, is divided by
the worth of the good. A tool serves once a round. The village gives a tool, a field or, for two
people, a child. A building costs three resources and scores their worth. Last, everybody eats one
food, less one for each field. A tribe that cannot feed itself loses 10 points.

The game ends with the round in which a pile of buildings runs out. A spare resource is 1 point.
With fewer than four players, one place in the village stays empty, and a resource has room for
all tribes but one.

Simplified: there are no civilisation cards, and a limit of 12 rounds stands in for their deck.
Each building is drawn afresh from those with a fixed cost, and is bought if its cost can be paid.
Places pay in a fixed order. Missing food is made up with the cheapest resources. A tie is a draw.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations

WORTH = {"food": 2, "wood": 3, "brick": 4, "stone": 5, "gold": 6}
COLOURS = {"food": "green", "wood": "brown", "brick": "red", "stone": "grey", "gold": "yellow"}
RESOURCES = ["wood", "brick", "stone", "gold"]
VILLAGE = {"toolmaker": 1, "field": 1, "hut": 2}  # with the people that each takes
COSTS = "wwb wws wbb wwg wbs wbs wss bbs wbg wbg bbg bss wsg wsg bsg bsg ssg"
BUILDINGS = [tuple(RESOURCES["wbsg".index(x)] for x in cost) for cost in COSTS.split()]
ROOM, PILE, MOST_PEOPLE, MOST_FIELDS, BEST_TOOL, HUNGER = 7, 7, 10, 10, 4, 10


@dataclass(frozen=True)
class Send:
    place: str
    people: int

    def __str__(self):
        return f"{self.people} to {self.place}"


@dataclass(frozen=True)
class UseTools:
    tools: tuple[int, ...]

    def __str__(self):
        return "use tools " + "+".join(map(str, self.tools)) if self.tools else "use no tools"


@dataclass
class Site:
    cost: tuple[str, ...] | None  # of the top building
    left: int = PILE


@dataclass
class Tribe:
    people: int = 5
    fields: int = 0
    score: int = 0
    goods: dict[str, int] = field(default_factory=lambda: dict.fromkeys(WORTH, 0) | {"food": 12})
    tools: list[int] = field(default_factory=lambda: [0, 0, 0])
    unused_tools: list[int] = field(default_factory=list)
    sent: dict[str, int] = field(default_factory=dict)

    @property
    def idle(self):
        return self.people - sum(self.sent.values())

    @property
    def resources(self):
        return sum(self.goods[good] for good in RESOURCES)

    def lacks(self, cost):
        return Counter(cost) - Counter(self.goods)

    def feed(self):
        missing = self.people - self.fields - self.goods["food"]
        self.goods["food"] = max(-missing, 0)
        if missing > self.resources:
            self.score -= HUNGER
            return
        for _ in range(missing):
            self.goods[next(good for good in RESOURCES if self.goods[good])] -= 1


class StoneAge:
    hidden_information = False

    def __init__(self, rng, players=2, rounds=12):
        self.rng, self.players, self.rounds_left = rng, players, rounds
        self.tribes = [Tribe() for _ in range(players)]
        self.sites = {f"site {n + 1}": Site(rng.choice(BUILDINGS)) for n in range(players)}
        self.player = self.chief = 0
        self.roll = None  # the good and the dice's total, while a player thinks about tools
        self.over = False

    def sendings(self, tribe):
        def guests(place):
            return [other.sent[place] for other in self.tribes if place in other.sent]

        is_small = self.players < 4
        moves = [Send("food", n + 1) for n in range(tribe.idle)]
        for good in RESOURCES:
            if not is_small or len(guests(good)) < self.players - 1:
                moves += [Send(good, n + 1) for n in range(ROOM - sum(guests(good)))]
        free = [place for place in VILLAGE if not guests(place)]
        if len(free) > 1 or not is_small:
            moves += [Send(place, VILLAGE[place]) for place in free]
        moves += [Send(site, 1) for site in self.sites if not guests(site)]
        return [x for x in moves if x.people <= tribe.idle and x.place not in tribe.sent]

    def legal_moves(self):
        tribe = self.tribes[self.player]
        if not self.roll:
            return self.sendings(tribe)
        tools = sorted(tribe.unused_tools)
        choices = {some for n in range(len(tools) + 1) for some in combinations(tools, n)}
        return [UseTools(some) for some in sorted(choices)]

    def seats_from(self, first):
        return [(first + n) % self.players for n in range(self.players)]

    def play(self, move):
        tribe = self.tribes[self.player]
        if isinstance(move, UseTools):
            (good, total), self.roll = self.roll, None
            tribe.goods[good] += (total + sum(move.tools)) // WORTH[good]
            for tool in move.tools:
                tribe.unused_tools.remove(tool)
        else:
            tribe.sent[move.place] = move.people
            for seat in self.seats_from(self.player + 1):
                if self.sendings(self.tribes[seat]):
                    self.player = seat
                    return
        self.collect()

    def collect(self):
        """Bring people home, until somebody has to decide about tools or the round is over."""
        for seat in self.seats_from(self.chief):
            tribe = self.tribes[seat]
            for place in [*VILLAGE, *WORTH, *self.sites]:
                if place in tribe.sent:
                    self.work(tribe, place, tribe.sent.pop(place))
                if self.roll:
                    self.player = seat
                    return
        for tribe in self.tribes:
            tribe.feed()
            tribe.unused_tools = [tool for tool in tribe.tools if tool]
        self.rounds_left -= 1
        self.over = not self.rounds_left or not all(site.left for site in self.sites.values())
        self.player = self.chief = (self.chief + 1) % self.players

    def work(self, tribe, place, people):
        if place == "toolmaker":
            if (worst := min(tribe.tools)) < BEST_TOOL:
                tribe.tools[tribe.tools.index(worst)] += 1
            tribe.unused_tools = [tool for tool in tribe.tools if tool]
        elif place == "field":
            tribe.fields = min(tribe.fields + 1, MOST_FIELDS)
        elif place == "hut":
            tribe.people = min(tribe.people + 1, MOST_PEOPLE)
        elif place in WORTH:
            total = sum(self.rng.randint(1, 6) for _ in range(people))
            if tribe.unused_tools:
                self.roll = place, total
            else:
                tribe.goods[place] += total // WORTH[place]
        elif not tribe.lacks((site := self.sites[place]).cost):
            for good in site.cost:
                tribe.goods[good] -= 1
                tribe.score += WORTH[good]
            site.left -= 1
            site.cost = self.rng.choice(BUILDINGS) if site.left else None

    def scores(self):
        return [tribe.score + tribe.resources for tribe in self.tribes] if self.over else None

    def observe(self, player):
        return {
            "tribes": [self.tribes[seat] for seat in self.seats_from(player)],
            "sites": self.sites,
            "chief": (self.chief - player) % self.players,
            "roll": self.roll,
            "rounds left": self.rounds_left,
        }

    def view(self, player):
        """What a browser shows. A click on a place offers how many people to send there."""
        moves = self.legal_moves() if player == self.player and not (self.roll or self.over) else []
        notes = {good: f"1 for each {worth} rolled" for good, worth in WORTH.items()}
        notes |= {"toolmaker": "A better tool", "field": "1 food a round", "hut": "Two get a child"}
        notes |= {k: f"{' '.join(x.cost or '-')}, {x.left} left" for k, x in self.sites.items()}

        def place(name):
            there = [
                f"Seat {n + 1}: {x.sent[name]}" for n, x in enumerate(self.tribes) if name in x.sent
            ]
            own = [move for move in moves if move.place == name]
            card = {"card": name, "note": notes[name], "footer": "\n".join(there), "moves": own}
            return card | {"colour": COLOURS.get(name, "purple"), "dim": bool(moves and not own)}

        def row(seat, x):
            tools = "+".join(map(str, x.unused_tools))
            return [
                f"Seat {seat + 1}",
                x.score,
                f"{x.idle} of {x.people}",
                x.fields,
                tools,
                *x.goods.values(),
            ]

        columns = ["", "points", "idle", "fields", "tools", *WORTH]
        lines = zip(columns, *(row(seat, x) for seat, x in enumerate(self.tribes)), strict=True)
        head, *rows = map(list, lines)
        task = (
            "A roll of {1} for {0}. Add tools?".format(*self.roll) if self.roll else "Send people."
        )
        table = {"": f"{task} Rounds left: {self.rounds_left}.", "Places": list(map(place, notes))}
        return table | {"Tribes": {"columns": head, "rows": rows}}

    def narrate(self, before, move, player):
        told = []
        for seat, (was, now) in enumerate(zip(before.tribes, self.tribes, strict=True)):
            old, new = (
                {"points": x.score, "people": x.people, "fields": x.fields, "tools": sum(x.tools)}
                | x.goods
                for x in (was, now)
            )
            if changes := [
                f"{new[name] - old[name]:+} {name}" for name in new if new[name] != old[name]
            ]:
                told.append(f"Seat {seat + 1}: {', '.join(changes)}.")
        return told

    def __str__(self):
        def listed(counts):
            return ", ".join(f"{name} {n}" for name, n in counts.items() if n) or "none"

        lines = [f"{self.rounds_left} rounds left, and player {self.chief} starts this one"]
        lines += [f"{k}: {' '.join(x.cost or '-')} ({x.left} left)" for k, x in self.sites.items()]
        for seat, x in enumerate(self.tribes):
            lines.append(f"player {seat}: {x.score} points, {x.people} people, {x.fields} fields")
            lines.append(f"  tools {x.tools}; goods: {listed(x.goods)}; sent: {listed(x.sent)}")
        return "\n".join(lines + (["rolled {1} for {0}".format(*self.roll)] if self.roll else []))


def elder(game):
    """Build if I can pay, grow while it is early, hunt what we must eat, and gather the rest."""
    tribe = game.tribes[game.player]
    if game.roll:
        good, total = game.roll
        return max(
            game.legal_moves(),
            key=lambda move: ((total + sum(move.tools)) // WORTH[good], -sum(move.tools)),
        )
    promised = [good for name, x in game.sites.items() if name in tribe.sent for good in x.cost]
    wanted = tribe.lacks([good for site in game.sites.values() for good in site.cost])
    hunger = tribe.people - tribe.fields - ("field" in tribe.sent) - tribe.goods["food"]
    hunters = 0 if "food" in tribe.sent else min(max(round(hunger / 1.5), 0), tribe.idle)

    def value(move):
        if move.place in game.sites:
            cost = game.sites[move.place].cost
            return -1 if tribe.lacks([*promised, *cost]) else sum(WORTH[good] for good in cost)
        if move.place in VILLAGE:
            return game.rounds_left * {"field": 1.2, "toolmaker": 0.8, "hut": 0.5}[move.place] - 2
        if move.place == "food":
            return 5 if move.people == hunters else 0
        if move.people > tribe.idle - hunters:
            return -1
        expected = max(3.5 * move.people / WORTH[move.place] - 0.4, 0)
        useful = min(expected, wanted[move.place] + 0.5)
        return (useful * WORTH[move.place] + expected) / move.people + bool(wanted[move.place])

    return max(game.legal_moves(), key=value)
