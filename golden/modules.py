"""Parts for hierarchical networks: trained ones, and four that are exact as they are written.

A bit is 0 or 1. Latch, oscillator and counter are threshold neurons, so they share one activation
table, never drift, and pass no gradient back to their source.
"""

import numpy as np
from numpy.typing import ArrayLike

from potentia.golden.builder import Builder
from potentia.golden.errors import InputError
from potentia.golden.graph import MAX_DELAY, Tap
from potentia.golden.model import Model
from potentia.golden.network import Network


def trained(builder: Builder, source: Tap, module: Model | Network, *, learn: bool = False) -> Tap:
    """The output of `module` at every step, frozen unless it is to `learn` on.

    A model reads `source` in the units of its training data: it is standardised, but not clipped.
    """
    if isinstance(module, Network):
        return builder.include(module, source, learn=learn)
    scaling = module.scaling
    if scaling.parts:
        raise InputError("a model that cuts its sequences into parts cannot be a module")
    scales = scaling.mean.any() or (scaling.deviation != 1).any()
    # A source of the wrong size goes on as it is, for `include` to refuse.
    if scales and builder.size(source) == scaling.inputs:
        gain = 1 / scaling.deviation
        source = builder.neurons(operand=source, bias=-scaling.mean * gain, gain=gain, learn=False)
    return builder.include(module.network, source, learn=learn)


def latch(builder: Builder, source: Tap) -> Tap:
    """A bit for each value of `source`, which sets it from 0.5 up and clears it below -0.5."""
    held = builder.state(size := builder.size(source))
    written = builder.fixed_sum([source], np.eye(size))
    # With its self-weight as the potentiation, the neuron reads its own 1 without rounding.
    bit = builder.neurons("step", written, bias=-0.5, operand=held, learn=False)
    return builder.update(held, bit)


def oscillator(builder: Builder, period: int) -> Tap:
    """`period` bits, of which number `step % period` is on."""
    phase = builder.state(_cycle(period))
    follows = np.eye(period, k=-1)
    # The first bit comes on when no other is about to, which also starts the ring from rest.
    follows[0, :-1] = -1
    return builder.update(phase, _threshold(builder, [phase], follows, np.eye(period)[0]))


def counter(builder: Builder, source: Tap, modulus: int) -> Tap:
    """`modulus` bits, of which one is on: the count of steps so far with `source` from 0.5 up."""
    if builder.size(source) != 1:
        raise InputError(f"a counter takes one value, not {builder.size(source)}")
    count = builder.state(_cycle(modulus))
    same = np.eye(modulus)
    # A count of zero is read as the absence of any other, so that it holds before the first step.
    held, zero = np.vstack([same[0] - 1, same[1:]]), same[0]
    pulse = builder.neurons("step", operand=source, bias=-0.5, learn=False)
    leaving = _threshold(builder, [count, pulse], np.c_[held, np.ones(modulus)], zero - 1)
    moves = np.roll(same, 1, axis=0) - same
    return builder.update(count, _threshold(builder, [count, leaving], np.c_[held, moves], zero))


def delay(builder: Builder, source: Tap, steps: int) -> Tap:
    """`source` as it was `steps` steps ago, and zero until then."""
    if not 1 <= steps <= MAX_DELAY:
        raise InputError(f"a delay is 1 to {MAX_DELAY} steps, not {steps}")
    return builder.neurons(operand=source.delayed(steps), bias=None)


def _threshold(builder: Builder, bits: list[Tap], weights: ArrayLike, offset: ArrayLike) -> Tap:
    """On where the whole number `weights @ bits + offset` is positive."""
    total = builder.fixed_sum(bits, weights)
    return builder.neurons("step", total, bias=np.subtract(offset, 0.5), learn=False)


def _cycle(length: int) -> int:
    if length < 2:
        raise InputError(f"a cycle has at least two states, not {length}")
    return length
