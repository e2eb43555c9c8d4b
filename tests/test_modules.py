"""Trained networks as parts of larger ones, and the four ready-made modules."""

import dataclasses

import numpy as np
import pytest
from slopes import batch_loss, check_slopes, doubled, masked_batch

import potentia
from potentia import Builder, Dataset, InputError, Recipe
from potentia.golden import cells, modules
from potentia.golden.layers import stack
from potentia.golden.rules import batch_gradient
from potentia.golden.scaling import Scaling
from potentia.golden.unfolding import real_answers

STEPS = 300


def small(cell="potentiated", inputs=2, outputs=2):
    return stack(Builder(inputs, seed=1), cell, [3], outputs, both_ways=False, decision="every")


def signal(channels=2, steps=30):
    return np.random.default_rng(0).uniform(-1, 1, (steps, channels)).astype(np.float32)


def levels(channels, choices):
    return np.random.default_rng(0).choice(choices, (STEPS, channels))


def late(values, steps):
    return np.pad(values, ((steps, 0), (0, 0)))[: len(values)]


def rounded(module, inputs):
    builder = Builder(inputs.shape[1])
    return potentia.quantize(builder.network(module(builder), "every"), [inputs])


def exact_outputs(module, inputs):
    return rounded(module, inputs).run(Dataset([inputs])).outputs[0]


def sandwich(module, *, learn):
    """Returns the network, and which of its groups are the module's."""
    builder = Builder(2)
    before = builder.dense([builder.input], 2, "tanh")
    inner = modules.trained(builder, before, module, learn=learn)
    network = builder.network(builder.dense([inner], 1), "every")
    start, stop = (network.graph.parameter_offsets[tap.group + 1] for tap in (before, inner))
    return network, slice(start, stop)


@pytest.mark.parametrize("cell", cells.CELLS)
def test_copies_in_series_compute_what_the_network_does_alone(cell):
    module, inputs, builder = small(cell), signal(), Builder(2)
    first = modules.trained(builder, builder.input, module)
    network = builder.network(modules.trained(builder, first.delayed(2), module), "every")
    between = late(real_answers(module, [inputs]), 2).astype(np.float32)
    wanted = real_answers(module, [between])
    assert real_answers(network, [inputs]) == pytest.approx(wanted, abs=1e-5)


def test_module_can_sit_in_a_feedback_loop():
    inner = Builder(1)
    halve = inner.network(inner.neurons(operand=inner.input, gain=0.5, bias=0.5))
    builder = Builder(1)
    state = builder.state(1)
    network = builder.network(builder.update(state, builder.include(halve, state)), "every")
    assert real_answers(network, [signal(1, 3)]).ravel().tolist() == [0.5, 0.75, 0.875]


def test_module_runs_backwards_in_a_backward_sweep():
    module, inputs, builder = small("second-order"), signal(), Builder(2)
    builder.reverse()
    network = builder.network(modules.trained(builder, builder.input, module), "every")
    wanted = real_answers(module, [inputs[::-1]])
    assert real_answers(network, [inputs]) == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("learn", [False, True])
@pytest.mark.parametrize("cell", ["potentiated", "adaptive-delay"])
def test_gradients_pass_through_a_module(cell, learn):
    network = doubled(sandwich(small(cell), learn=learn)[0])
    batch = masked_batch(network)
    check_slopes(network, batch_gradient(network, batch, Recipe.exact()), batch_loss(batch))


@pytest.mark.parametrize("learn", [False, True])
@pytest.mark.parametrize("cell", ["potentiated", "adaptive-delay"])
def test_training_moves_a_module_only_when_it_may_learn(cell, learn):
    module = small(cell)
    original = module.free_values()
    network, inner = sandwich(module, learn=learn)
    recipe = Recipe.exact(epochs=20, weight_decay=0.1)
    model = potentia.fit(network, [signal()], [signal(1)], recipe)
    moved = model.network.parameters != network.parameters
    assert moved[: inner.start].any() and moved[inner.stop :].any()
    assert moved[inner].any() == learn
    assert moved[inner][module.trainable].all() == learn
    assert moved[inner][~module.trainable].any() == (learn and cell == "adaptive-delay")
    assert (module.free_values() == original).all()


def test_model_reads_its_source_in_its_own_units():
    scaling = Scaling(np.array([0.5, -1.0]), np.array([0.5, 2.0]))
    model = dataclasses.replace(potentia.quantize(small(), [signal()]), scaling=scaling)
    data = Dataset([signal()])
    whole = rounded(lambda builder: modules.trained(builder, builder.input, model), signal())
    wanted = model.run_float(data).outputs[0]
    assert whole.run_float(data).outputs[0] == pytest.approx(wanted, abs=1e-5)
    assert whole.run(data).outputs[0] == pytest.approx(wanted, abs=0.03)


def test_latch_holds_until_it_is_written():
    inputs, bits, wanted = levels(3, [-3, -17 / 32, -0.5, 0, 15 / 32, 0.5, 3]), np.zeros(3), []
    for written in inputs:
        wanted.append(bits := np.where(written >= 0.5, 1, np.where(written < -0.5, 0, bits)))
    assert (exact_outputs(lambda b: modules.latch(b, b.input), inputs) == wanted).all()


@pytest.mark.parametrize("period", [2, 3, 7, 100])
def test_oscillator_shows_the_step_within_its_period(period):
    outputs = exact_outputs(lambda b: modules.oscillator(b, period), signal(1, STEPS))
    assert (outputs == np.eye(period)[np.arange(STEPS) % period]).all()


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("modulus", [2, 3, 8, 100])
def test_counter_counts_pulses(modulus, first):
    inputs = np.vstack([[first], levels(1, [-3, 0, 15 / 32, 0.5, 1, 3])])
    outputs = exact_outputs(lambda b: modules.counter(b, b.input, modulus), inputs)
    assert (outputs == np.eye(modulus)[np.cumsum(inputs >= 0.5) % modulus]).all()


@pytest.mark.parametrize("steps", [1, 5, 200])
def test_delay_repeats_every_input_code(steps):
    inputs = np.resize(np.arange(-127, 128) / 32, (2 * STEPS, 2))
    outputs = exact_outputs(lambda b: modules.delay(b, b.input, steps), inputs)
    assert (outputs == late(inputs, steps)).all()


def test_hierarchy_runs_on_the_core_as_one_program():
    def hierarchy(builder):
        held = modules.latch(builder, modules.delay(builder, builder.input, 3))
        count, phase = modules.counter(builder, held, 3), modules.oscillator(builder, 2)
        twice = [modules.trained(builder, each, small()) for each in (phase, phase.delayed())]
        return builder.dense([count, *twice], 2)

    inputs = signal(1, 60)
    simulation = potentia.simulate(rounded(hierarchy, inputs), Dataset([inputs]))
    assert simulation.values_compared and not simulation.mismatches


def scaled(inputs, *parts):
    model = potentia.quantize(small(inputs=inputs), [signal(inputs)])
    channels = 1 if parts else inputs
    scaling = Scaling(np.ones(channels), np.ones(channels), parts or None)
    return dataclasses.replace(model, scaling=scaling)


def both_ways():
    return stack(Builder(2), "elman", [3], 2, both_ways=True, decision="mean")


@pytest.mark.parametrize(
    ("misuse", "complaint"),
    [
        (lambda b: modules.trained(b, b.input, small(inputs=3)), "takes 3 values, not 2"),
        (lambda b: modules.trained(b, b.input, scaled(3)), "takes 3 values, not 2"),
        (lambda b: modules.trained(b, b.input, scaled(2, 5, 2)), "into parts"),
        (lambda b: modules.trained(b, b.input, both_ways()), "bidirectional"),
        (lambda b: modules.counter(b, b.input, 4), "one value"),
        (lambda b: modules.oscillator(b, 1), "two states"),
        (lambda b: modules.delay(b, b.input, 0), "a delay is 1 to"),
    ],
)
def test_misuse_is_refused(misuse, complaint):
    with pytest.raises(InputError, match=complaint):
        misuse(Builder(2))
