"""A round of plain Q-learning updates. `methods/dqn/update.py` is the slow twin."""

from math import isfinite, sqrt
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float32, Int32

from sparring.networks.backends import passes
from sparring.networks.backends.blocks import (
    BLOCK,
    load,
    repeated,
    roots,
    store,
    summed,
    where_positive,
)
from sparring.networks.backends.passes import CHUNK, NetworkLayout, Seen, Tape
from sparring.networks.backends.products import Vector
from sparring.runtime.kernels import inner_kernel, kernel

_FIRST_DECAY, _SECOND_DECAY, _EPSILON = 0.9, 0.999, 1e-8  # Adam's, as Optax has them
_NEGLIGIBLE = 1e-30  # smaller squares count as 0: some processors crawl on subnormal numbers

PerSample = Float32[np.ndarray, " samples"]


class Arrays(NamedTuple):
    """All that an update changes."""

    online: Vector
    target: Vector
    first_moment: Vector
    second_moment: Vector
    gradient: Vector
    updates: Int32[np.ndarray, " 1"]


class UpdateRule(NamedTuple):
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
    plan: NetworkLayout,
    rule: UpdateRule,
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
    online, size, width = arrays.online, rule.batch_size, plan.layers[-1].width
    inputs, values = tape.inputs[0], tape.units[-1]
    loss = value_sum = norms = 0.0
    for batch in range(0, len(errors), size):
        passes.clear(arrays.gradient, len(online))
        passes.transpose(plan.layers, online, tape.transposed)
        for first in range(batch, batch + size, CHUNK):
            count = min(CHUNK, batch + size - first)

            # `errors` holds each later state's best action, then the goal, and at last the error.
            passes.take_in(plan, samples.later, first, count, inputs)
            passes.forward(plan, online if rule.double else arrays.target, tape, count)
            for k in range(count):
                errors[first + k] = _best_legal(values[k * width :], samples.later_mask[first + k])
            if rule.double:
                passes.forward(plan, arrays.target, tape, count)
            for k in range(count):
                best, discount = int(errors[first + k]), samples.discount[first + k]
                future = discount * values[k * width + best] if discount > 0 and best >= 0 else 0
                errors[first + k] = samples.reward[first + k] + future

            passes.take_in(plan, samples.seen, first, count, inputs)
            passes.forward(plan, online, tape, count)
            for k in range(count):
                i = first + k
                value = values[k * width + samples.action[i]]
                errors[i] = error = value - errors[i] if samples.known[i] else 0
                slope = min(max(error, -rule.huber_delta), rule.huber_delta)
                loss += samples.importance[i] * slope * (error - slope / 2)
                value_sum += value
                slope *= samples.importance[i] / size
                passes.set_slope(plan, tape.deltas[-1], k, samples.action[i], slope)
            passes.backward(plan, online, tape, count, arrays.gradient)
        norms += _step(rule, arrays, rates[0], rates[1])
    share = 1 / len(errors) if isfinite(_norm(online)) else np.nan
    stats[0], stats[1], stats[2] = share * loss, share * value_sum, share * size * norms


@inner_kernel
def _best_legal(values: Vector, mask: Bool[np.ndarray, " actions"]) -> int:
    """Return -1 if none is legal."""
    best, highest = -1, np.float32(-np.inf)
    for action in range(len(mask)):
        is_better = mask[action] & (values[action] > highest)
        best, highest = (action, values[action]) if is_better else (best, highest)
    return best


@inner_kernel
def _norm(vector: Vector) -> float:
    squares = repeated(0)
    for i in range(0, len(vector), BLOCK):
        squares += load(vector, i) * load(vector, i)
    return sqrt(summed(squares))


@inner_kernel
def _step(rule: UpdateRule, arrays: Arrays, learning_rate: float, target_rate: float) -> float:
    """Take Adam's step and move the target. Return the gradient's length before clipping."""
    online, target, firsts, seconds, gradient, updates = arrays
    updates[0] += 1
    norm = _norm(gradient)
    shortening = repeated(min(1.0, rule.max_grad_norm / norm))
    rate = repeated(learning_rate / (1 - _FIRST_DECAY ** float(updates[0])))
    unbiasing = repeated(1 / (1 - _SECOND_DECAY ** float(updates[0])))
    if rule.target_every:
        target_rate = 1 if updates[0] % rule.target_every == 0 else 0
    for i in range(0, len(online), BLOCK):
        slope = load(gradient, i) * shortening
        first = repeated(_FIRST_DECAY) * load(firsts, i) + repeated(1 - _FIRST_DECAY) * slope
        second = repeated(_SECOND_DECAY) * load(seconds, i)
        second += repeated(1 - _SECOND_DECAY) * slope * slope
        store(firsts, i, where_positive(first * first - repeated(_NEGLIGIBLE), first))
        store(seconds, i, where_positive(second - repeated(_NEGLIGIBLE), second))
        weight = load(online, i) - rate * first / (roots(second * unbiasing) + repeated(_EPSILON))
        store(online, i, weight)
        kept = repeated(1 - target_rate) * load(target, i)
        store(target, i, kept + repeated(target_rate) * weight)
    return norm
