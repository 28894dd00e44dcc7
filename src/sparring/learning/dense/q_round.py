"""A round of plain Q-learning updates. `methods/dqn/update.py` is the slow twin."""

from math import isfinite, sqrt
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float32, Int32
from numpy import float32

from sparring.base.kernels import kernel, maths_kernel
from sparring.learning.dense.passes import (
    CHUNK,
    Plan,
    Seen,
    Tape,
    Vector,
    backward,
    forward,
    set_slope,
)

_FIRST_DECAY, _SECOND_DECAY, _EPSILON = 0.9, 0.999, 1e-8  # Adam's, as Optax has them
_NEGLIGIBLE = 1e-30  # smaller moments become 0: some processors crawl on subnormal numbers

PerSample = Float32[np.ndarray, " samples"]


class Arrays(NamedTuple):
    """All that an update changes."""

    online: Vector
    target: Vector
    first_moment: Vector
    second_moment: Vector
    gradient: Vector
    updates: Int32[np.ndarray, " 1"]


class Rule(NamedTuple):
    batch_size: int
    double: bool
    huber_delta: float  # infinite for the squared loss
    max_grad_norm: float
    target_every: int  # 0 for a soft target


class Samples(NamedTuple):
    """The batches of a round, one after another."""

    seen: Seen
    action: Int32[np.ndarray, " samples"]
    reward: PerSample
    discount: PerSample
    later: Seen
    later_mask: Bool[np.ndarray, "samples actions"]
    known: Bool[np.ndarray, " samples"]
    importance: PerSample


@kernel
def learn(
    plan: Plan,
    rule: Rule,
    arrays: Arrays,
    tape: Tape,
    samples: Samples,
    rates: Float32[np.ndarray, " rates"],
    errors: PerSample,
    stats: Float32[np.ndarray, " 3"],
) -> None:
    """Fill in the TD errors, and the mean loss, value and gradient norm.

    `rates` begins with the learning rate and the target's. The stats are NaN if it diverged.
    """
    stats[:] = 0
    for batch in range(0, len(errors), rule.batch_size):
        arrays.gradient[:] = 0
        for first in range(batch, batch + rule.batch_size, CHUNK):
            last = min(first + CHUNK, batch + rule.batch_size)
            _write_goals(plan, rule, arrays, tape, samples, first, errors[first:last])
            forward(plan, arrays.online, samples.seen[first:last], tape)
            for i in range(first, last):
                value = tape.units[-1, i - first, samples.action[i]]
                errors[i] = error = value - errors[i] if samples.known[i] else 0
                slope = min(max(error, -rule.huber_delta), rule.huber_delta)
                stats[0] += samples.importance[i] * slope * (error - slope / 2) / len(errors)
                stats[1] += value / len(errors)
                slope *= samples.importance[i] / rule.batch_size
                set_slope(plan, tape, i - first, samples.action[i], slope)
            backward(plan, arrays.online, tape, last - first, arrays.gradient)
        stats[2] += _step(rule, arrays, rates[0], rates[1]) * rule.batch_size / len(errors)
    if not isfinite(_norm(arrays.online)):
        stats[:] = np.nan


@kernel
def _write_goals(
    plan: Plan, rule: Rule, arrays: Arrays, tape: Tape, samples: Samples, first: int, out: PerSample
) -> None:
    later, values = samples.later[first : first + len(out)], tape.units[-1]
    forward(plan, arrays.online if rule.double else arrays.target, later, tape)
    for i in range(len(out)):
        out[i] = _best_legal(values[i], samples.later_mask[first + i])
    if rule.double:
        forward(plan, arrays.target, later, tape)
    for i in range(len(out)):
        best, discount = int(out[i]), samples.discount[first + i]
        future = discount * values[i, best] if discount > 0 and best >= 0 else 0
        out[i] = samples.reward[first + i] + future


@kernel
def _best_legal(values: Vector, mask: Bool[np.ndarray, " actions"]) -> int:
    """Return -1 if none is legal."""
    best = -1
    for action in range(len(mask)):
        if mask[action] and (best < 0 or values[action] > values[best]):
            best = action
    return best


@maths_kernel
def _norm(vector: Vector) -> float:
    squares = float32(0)
    for i in range(len(vector)):
        squares += vector[i] * vector[i]
    return sqrt(squares)


@maths_kernel
def _step(rule: Rule, arrays: Arrays, learning_rate: float, target_rate: float) -> float:
    """Take Adam's step and move the target. Return the gradient's length before clipping."""
    online, target, firsts, seconds, gradient, updates = arrays
    updates[0] += 1
    norm = _norm(gradient)
    shortening = float32(min(1, rule.max_grad_norm / norm))
    rate = float32(learning_rate / (1 - _FIRST_DECAY ** float(updates[0])))
    unbiasing = float32(1 / (1 - _SECOND_DECAY ** float(updates[0])))
    for i in range(len(online)):
        slope = gradient[i] * shortening
        first = float32(_FIRST_DECAY) * firsts[i] + float32(1 - _FIRST_DECAY) * slope
        second = float32(_SECOND_DECAY) * seconds[i] + float32(1 - _SECOND_DECAY) * slope * slope
        firsts[i] = float32(0) if abs(first) < float32(_NEGLIGIBLE) else first
        seconds[i] = float32(0) if second < float32(_NEGLIGIBLE) else second
        online[i] -= rate * first / (sqrt(second * unbiasing) + float32(_EPSILON))
    if not rule.target_every:
        for i in range(len(online)):
            target[i] += target_rate * (online[i] - target[i])
    elif updates[0] % rule.target_every == 0:
        for i in range(len(online)):
            target[i] = online[i]
    return norm
