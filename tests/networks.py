"""Networks and data for tests."""

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st
from potentia.golden.bptt import group_peaks

from potentia import Builder, InputError
from potentia.golden.activations import FUNCTIONS
from potentia.golden.cells import classifier
from potentia.golden.quantizer import Quantizer


def stack(cell, inputs, hidden, classes=3, **options):
    return classifier(Builder(inputs, seed=1), cell, hidden, classes, **options)


def real_sequences(channels, lengths, seed=0):
    generator = np.random.default_rng(seed)
    return [generator.standard_normal((length, channels)).clip(-3.9, 3.9) for length in lengths]


def codes(sequences):
    return [np.rint(sequence * 32).clip(-127, 127).astype(np.int8) for sequence in sequences]


def quantized(network):
    calibration = real_sequences(network.graph.inputs, [8] * 4)
    return Quantizer(network.graph, group_peaks(network, calibration)).integer(network)


@st.composite
def random_networks(draw, largest=20):
    """Any wiring of the primitives, with loops, delays, shared sums and unread groups."""
    sizes = draw(st.lists(st.integers(1, largest), min_size=1, max_size=2))
    builder = Builder(draw(st.sampled_from([*sizes, 3])), seed=draw(st.integers(0, 99)))
    states = [builder.state(draw(st.sampled_from(sizes))) for _ in range(draw(st.integers(0, 3)))]
    values, gates, sums = [builder.input, *states], [], []

    def tap(pool, size=None):
        fitting = [each for each in pool if size in (None, builder.size(each))]
        if not fitting:
            return None
        return draw(st.sampled_from(fitting[::-1])).delayed(draw(st.sampled_from([0, 0, 0, 1, 2])))

    def add_neurons(size, functions=FUNCTIONS):
        shared = [each for each in sums if builder.size(each) == size]
        kind = draw(st.sampled_from(["new", "new", "shared", "none"]))
        total = shared[-1] if shared and kind == "shared" else None
        if kind == "new":
            sources = dict.fromkeys(tap(values) for _ in range(draw(st.integers(1, 3))))
            sums.append(total := builder.weighted_sum(list(sources), size))
        bias, gain = builder.generator().uniform(-1, 1, (2, size))
        operand = tap(values, size) if draw(st.booleans()) else None
        function = draw(st.sampled_from(functions))
        values.append(builder.neurons(function, total, bias=bias, operand=operand, gain=gain))
        if function != "linear":
            gates.append(values[-1])

    for _ in range(draw(st.integers(1, 7))):
        add_neurons(size := draw(st.sampled_from(sizes)))
        value, other, gate = values[-1], tap(values, size), tap(gates, size)
        kind = draw(st.sampled_from(["none", "add", "product", "multiply-add", "blend"]))
        if kind == "add":
            values.append(builder.add(other, value))
        elif kind == "product":
            values.append(builder.product(value, other))
        elif gate and kind == "multiply-add":
            values.append(builder.product(gate, other, plus=value))
        elif gate and kind == "blend":
            values.append(builder.blend(other, value, gate))
    for state in states:
        computed = values[1 + len(states) :]
        if not tap(computed, builder.size(state)):
            add_neurons(builder.size(state))
        builder.update(state, tap(values[1 + len(states) :], builder.size(state)))
    try:
        network = builder.network(tap(values[1 + len(states) :]))
    except InputError as error:
        assume("each only once" not in str(error))  # two states turned out to be one group
        raise
    return network.with_parameters(network.parameters * draw(st.sampled_from([1, 1, 0.05, 6])))


@st.composite
def random_integer_networks(draw):
    network = draw(random_networks())
    try:
        return quantized(network)
    except InputError:
        assume(False)
