"""Recurrent layers, each a short function over the primitives. See docs/networks.md."""

import numpy as np

from potentia.golden.activations import LINEAR
from potentia.golden.builder import Builder, window
from potentia.golden.errors import InputError
from potentia.golden.graph import Tap
from potentia.golden.types import Array


def keep_biases(builder: Builder, size: int) -> Array:
    """Gate biases whose time constants are log-uniform from one step to half a sequence."""
    return builder.generator().uniform(0, np.log(max(builder.steps / 2, 1)), size)


def decays(builder: Builder, size: int) -> Array:
    """The share of itself that a value keeps each step, with those same time constants."""
    return np.asarray(1 / (1 + np.exp(-keep_biases(builder, size))))


def trace(builder: Builder, source: Tap, decay: Array | float) -> Tap:
    """`c = decay * c + source`, with a fixed decay, and scaled to stay in `source`'s range."""
    context = builder.state(size := builder.size(source))
    share = builder.neurons(bias=np.broadcast_to(1 - decay, size), learn=False)
    return builder.update(context, builder.blend(context, source, share))


def _choose(what: str, chosen: object, *choices: object) -> None:
    if chosen not in choices:
        raise InputError(f"unknown {what} {chosen!r}; choose from {', '.join(map(str, choices))}")


def potentiated(
    builder: Builder, source: Tap, size: int, *, activation: str = "tanh", form: str = "gated"
) -> Tap:
    """Neurons whose only self-weight is their potentiation. One matrix serves the gate too."""
    _choose("form", form, "gated", "leaky", "plain")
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


def elman(
    builder: Builder, source: Tap, size: int, *, activation: str = "tanh", taps: int = 1
) -> Tap:
    """The context is a copy of the hidden layer over the last `taps` steps."""
    state = builder.state(size)
    return builder.update(state, builder.dense([source, *window(state, taps)], size, activation))


def jordan(
    builder: Builder,
    source: Tap,
    size: int,
    *,
    activation: str = "tanh",
    outputs: int | None = None,
) -> Tap:
    """The context is a decaying trace of the layer's own outputs."""
    previous = builder.state(outputs or size)
    context = trace(builder, previous, decays(builder, outputs or size))
    hidden = builder.dense([source, context], size, activation)
    return builder.update(
        previous, builder.dense([hidden], outputs or size, LINEAR if outputs else activation)
    )


def input_filter(builder: Builder, source: Tap, size: int, *, activation: str = "tanh") -> Tap:
    """Stornetta's context: the input through first-order filters, a quick one and a slow one."""
    slow = 1 - 1 / max(builder.steps / 2, 2)
    return builder.dense([trace(builder, source, decay) for decay in (0.3, slow)], size, activation)


def focused(
    builder: Builder, source: Tap, size: int, *, activation: str = "tanh", form: str = "linear"
) -> Tap:
    """Mozer's context neurons, which learn to feed themselves outside the activation or inside."""
    _choose("form", form, "linear", "squashed")
    state, net = builder.state(size), builder.weighted_sum([source], size)
    if form == "squashed":
        value = builder.neurons(activation, net, operand=state, gain=decays(builder, size))
        return builder.update(state, value)
    # The decay is learned through a logistic, because past 1 the context would grow without bound.
    decay = builder.neurons("logistic", bias=keep_biases(builder, size))
    return builder.update(
        state, builder.product(decay, state, plus=builder.neurons(activation, net))
    )


def decaying(builder: Builder, source: Tap, size: int, *, activation: str = "tanh") -> Tap:
    """Neurons with no recurrent connections, whose activation fades at a fixed rate."""
    return trace(builder, builder.dense([source], size, activation), decays(builder, size))


def tdnn(
    builder: Builder, source: Tap, size: int, *, activation: str = "tanh", taps: int = 8
) -> Tap:
    """Detectors on a window of `taps` steps. Running at every step is what shares their weights."""
    return builder.dense(window(source, taps), size, activation)


def adaptive_delay(
    builder: Builder, source: Tap, size: int, *, activation: str = "tanh", taps: int = 12
) -> Tap:
    """Day and Davenport's connections, each learning its own delay within `taps` steps."""
    return builder.neurons(activation, builder.delayed_sum(source, size, taps - 1))


def full(
    builder: Builder,
    source: Tap,
    size: int,
    *,
    activation: str = "tanh",
    outputs: int | None = None,
) -> Tap:
    """Every neuron, the output neurons among them, reads every neuron's previous value."""
    hidden, visible = builder.state(size), builder.state(outputs or size)
    sources = [source, hidden, visible]
    builder.update(hidden, builder.dense(sources, size, activation))
    return builder.update(visible, builder.dense(sources, outputs or size, activation))


def second_order(builder: Builder, source: Tap, size: int, *, activation: str = "tanh") -> Tap:
    """A weight for each product of an input and a neuron, beside the first-order ones."""
    state = builder.state(size)
    # Unscaled, a step of training on so many products would throw the state into chaos.
    scaled = builder.neurons(operand=source, gain=1 / builder.size(source), learn=False)
    sources = [source, state, builder.outer(scaled, state)]
    return builder.update(state, builder.dense(sources, size, activation))


def continuous(builder: Builder, source: Tap, size: int, *, activation: str = "tanh") -> Tap:
    """Euler steps of `tau * dx/dt = -x + f(net)`, with Pearlmutter's learned time constants."""
    state = builder.state(size)
    share = builder.neurons("release", bias=keep_biases(builder, size))
    candidate = builder.dense([source, state], size, activation)
    return builder.update(state, builder.blend(state, candidate, share))


def gru(
    builder: Builder, source: Tap, size: int, *, activation: str = "tanh", form: str = "reset-after"
) -> Tap:
    """A gated recurrent unit. PyTorch's resets after the recurrent matrix, and Cho's before it."""
    _choose("form", form, "reset-after", "reset-before")
    state = builder.state(size)
    reset = builder.dense([source, state], size, "logistic")
    recalled = builder.product(
        reset, builder.dense([state], size) if form == "reset-after" else state
    )
    share = builder.dense([source, state], size, "release", bias=keep_biases(builder, size))
    if form == "reset-after":
        candidate = builder.neurons(
            activation, builder.weighted_sum([source], size), operand=recalled
        )
    else:
        candidate = builder.dense([source, recalled], size, activation)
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


CELLS = {
    cell.__name__.replace("_", "-"): cell
    for cell in (
        *(potentiated, elman, jordan, input_filter, focused, decaying, tdnn, adaptive_delay),
        *(full, second_order, continuous, gru, lstm),
    )
}
