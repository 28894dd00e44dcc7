"""One BDPI round at the paper's Table settings, in eager PyTorch. Prints seconds for a round.

python -m benchmarks.peers.bdpi_round_torch ROUNDS THREADS

It is written as plainly as PyTorch allows, from the paper's description, with the batches already
in tensors. `bdpi_round.py` runs it.
"""

import sys
import time
from statistics import median

import torch
from torch import nn
from torch.nn.functional import mse_loss, one_hot

CRITICS, Q_LOOPS, EPOCHS, BATCH, REPLAY = 16, 4, 20, 256, 20_000
INPUTS, HIDDEN, ACTIONS = 3, 32, 3
GAMMA, CRITIC_RATE, ACTOR_RATE, LEARNING_RATE = 0.99, 0.2, 0.05, 1e-4


class Trainee:
    def __init__(self, *last: nn.Module) -> None:
        layers = nn.Linear(INPUTS, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, ACTIONS)
        self.network = nn.Sequential(*layers, *last)
        self.adam = torch.optim.Adam(self.network.parameters(), LEARNING_RATE)

    @torch.no_grad()
    def __call__(self, states: torch.Tensor) -> torch.Tensor:
        return self.network(states)

    def fit(self, states: torch.Tensor, targets: torch.Tensor) -> None:
        for _ in range(EPOCHS):
            self.adam.zero_grad()
            mse_loss(self.network(states), targets).backward()
            self.adam.step()


def learning_round(actor: Trainee, critics: list[list[Trainee]], replay: list) -> None:
    each = torch.arange(BATCH)
    for critic in critics:
        rows = torch.randint(REPLAY, (BATCH,))
        states, actions, rewards, discounts, next_states = (column[rows] for column in replay)
        for _ in range(Q_LOOPS):
            a, b = critic
            next_values = a(next_states)
            cautious = torch.minimum(next_values, b(next_states))[each, next_values.argmax(dim=1)]
            targets = a(states)
            error = rewards + discounts * cautious - targets[each, actions]
            targets[each, actions] += CRITIC_RATE * error
            a.fit(states, targets)
            critic.reverse()
        greedy = one_hot(targets.argmax(dim=1), ACTIONS)
        actor.fit(states, (1 - ACTOR_RATE) * actor(states) + ACTOR_RATE * greedy)


def main(rounds: int, threads: int) -> None:
    torch.set_num_threads(threads)
    actor, critics = Trainee(nn.Softmax(dim=1)), [[Trainee(), Trainee()] for _ in range(CRITICS)]
    states, next_states = torch.rand(2, REPLAY, INPUTS)
    actions, discounts = torch.randint(ACTIONS, (REPLAY,)), torch.full((REPLAY,), GAMMA)
    replay = [states, actions, torch.zeros(REPLAY), discounts, next_states]
    times = []
    for _ in range(1 + rounds):  # the first warms up
        start = time.perf_counter()
        learning_round(actor, critics, replay)
        times.append(time.perf_counter() - start)
    print(median(times[1:]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
