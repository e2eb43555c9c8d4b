import numpy as np
import pytest

import potentia
from potentia import Builder, Dataset, InputError


def check_accuracy(training, test, least):
    models = [potentia.train(training, seed=seed) for seed in range(3)]
    integer = np.mean([model.run(test).accuracy for model in models])
    real = np.mean([model.run_float(test).accuracy for model in models])
    assert integer >= least
    assert real - integer <= max(0.005, 1 / len(test)) + 1e-9


def test_japanese_vowels(vowels):
    check_accuracy(*vowels, 0.97)


def test_basic_motions(public_data):
    files = (public_data / f"basic-motions/BasicMotions_{part}.ts" for part in ("TRAIN", "TEST"))
    check_accuracy(*map(potentia.read, files), 0.975)


@pytest.mark.parametrize("form", ["gated", "leaky", "plain"])
@pytest.mark.parametrize("activation", ["tanh", "logistic", "sine"])
def test_every_form_and_activation_learns(vowels, form, activation):
    model = potentia.train(vowels[0], form=form, activation=activation, epochs=60)
    assert model.run(vowels[1]).accuracy > 0.9
    assert not np.diag(model.integer.parameters_of(1)[:, 12:]).any()


def test_the_seed_decides_the_model_file(vowels, tmp_path):
    files = [
        potentia.save(potentia.train(vowels[0], epochs=5, seed=seed), tmp_path / name).read_bytes()
        for name, seed in (("a", 7), ("b", 7), ("c", 8))
    ]
    assert files[0] == files[1] != files[2]


def test_a_constant_channel_counts_for_nothing(few):
    def with_extra(value):
        padded = [np.pad(each, ((0, 0), (0, 1)), constant_values=value) for each in few.sequences]
        return Dataset(padded, few.labels)

    model = potentia.train(with_extra(0.1), epochs=20)
    assert (model.run(with_extra(0.1)).outputs == model.run(with_extra(1e9)).outputs).all()


def test_a_new_cell_is_one_function(vowels, few):
    def minimal_gate(builder, source, size):
        state = builder.state(size)
        share = builder.dense([source, state], size, "logistic")
        candidate = builder.dense([source, builder.product(share, state)], size, "tanh")
        return builder.update(state, builder.blend(state, candidate, share))

    model = potentia.train(vowels[0], cell=minimal_gate, hidden=20, epochs=40)
    assert model.run(vowels[1]).accuracy > 0.9
    assert potentia.simulate(model, few).mismatches == 0


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (None, {}, "no labels"),
        ("aa", {}, "two classes"),
        ("ab", {"hidden": 0}, "1 to 4096 neurons"),
        ("ab", {"hidden": [4000, 4000]}, "the limit is"),
        ("ab", {"epochs": 0}, "at least one epoch"),
        ("ab", {"seed": -1}, "negative"),
        ("ab", {"cell": "hopper"}, "unknown cell"),
        ("ab", {"activation": "cube"}, "unknown activation"),
        ("ab", {"cell": "gru", "form": "leaky"}, "no form"),
    ],
)
def test_impossible_training_names_its_cause(labels, options, message):
    with pytest.raises(InputError, match=message):
        potentia.train(Dataset([[1, 2], [3]], labels), **options)


def test_a_miswired_graph_names_its_fault():
    builder = Builder(3)
    state = builder.state(4)
    with pytest.raises(InputError, match="never updated"):
        builder.network(builder.dense([state], 2))
    builder.update(state, builder.add(state, builder.dense([builder.input], 5)))
    with pytest.raises(InputError, match="has 5 values but reads 4"):
        builder.network(builder.neurons(operand=state))
