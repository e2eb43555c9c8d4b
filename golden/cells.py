"""Recurrent layers, each a short function over the primitives."""

import inspect
from collections.abc import Callable, Sequence

import numpy as np

from potentia.golden.builder import Builder
from potentia.golden.errors import InputError
from potentia.golden.graph import Network, Tap
from potentia.golden.types import Array

Cell = Callable[..., Tap]
FORMS = ("gated", "leaky", "plain")


def keep_biases(builder: Builder, size: int) -> Array:
    """Gate biases whose time constants are log-uniform from one step to half a sequence."""
    return builder.generator().uniform(0, np.log(max(builder.steps / 2, 1)), size)


def potentiated(
    builder: Builder, source: Tap, size: int, *, activation: str = "tanh", form: str = "gated"
) -> Tap:
    """Neurons whose only self-weight is their potentiation. One matrix serves the gate too."""
    if form not in FORMS:
        raise InputError(f"unknown form {form!r}; choose from {', '.join(FORMS)}")
    state = builder.state(size)
    net = builder.weighted_sum([source, state], size, hollow=state)
    potentiation = builder.generator().uniform(0, 1.2, size)
    if form == "plain":
        value = builder.neurons(activation, net, operand=state, gain=potentiation)
        return builder.update(state, value)
    gate_net = net if form == "gated" else None
    share = builder.neurons("release", gate_net, bias=keep_biases(builder, size))
    candidate = builder.neurons(activation, net, operand=state, gain=potentiation)
    return builder.update(state, builder.blend(state, candidate, share))


def gru(builder: Builder, source: Tap, size: int, *, activation: str = "tanh") -> Tap:
    """A gated recurrent unit that resets after the recurrent matrix, as PyTorch's does."""
    state = builder.state(size)
    reset = builder.dense([source, state], size, "logistic")
    recalled = builder.product(reset, builder.dense([state], size))
    share = builder.dense([source, state], size, "release", bias=keep_biases(builder, size))
    candidate = builder.neurons(activation, builder.weighted_sum([source], size), operand=recalled)
    return builder.update(state, builder.blend(state, candidate, share))


def lstm(builder: Builder, source: Tap, size: int, *, activation: str = "tanh") -> Tap:
    """Long short-term memory with a forget gate and no peepholes."""
    state, memory = builder.state(size), builder.state(size)
    sources, keep = [source, state], keep_biases(builder, size)
    admit = builder.dense(sources, size, "logistic", bias=-keep)
    written = builder.product(admit, builder.dense(sources, size, activation))
    retain = builder.dense(sources, size, "logistic", bias=keep)
    stored = builder.update(memory, builder.product(retain, memory, plus=written))
    squashed = builder.neurons(activation, operand=stored, bias=None)
    return builder.update(
        state, builder.product(builder.dense(sources, size, "logistic"), squashed)
    )


CELLS: dict[str, Cell] = {"potentiated": potentiated, "gru": gru, "lstm": lstm}


def classifier(
    builder: Builder, cell: str | Cell, hidden: Sequence[int], classes: int, **options: str
) -> Network:
    """A stack of `cell` layers under a linear readout. `options` go to each layer."""
    if isinstance(cell, str):
        if cell not in CELLS:
            raise InputError(f"unknown cell {cell!r}; choose from {', '.join(CELLS)}")
        cell = CELLS[cell]
    for option in options.keys() - inspect.signature(cell).parameters.keys():
        raise InputError(f"the {cell.__name__} cell has no {option} to choose")
    layer = builder.input
    for size in hidden:
        layer = cell(builder, layer, size, **options)
    return builder.network(builder.dense([layer], classes))
