"""The HIV, shift-invariance and learned-delays experiments, and what they are made of."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import expit

import potentia
from potentia.experiments import hiv, learned_delays, shift_invariance
from potentia.experiments.logistic import fit_logistic
from potentia.experiments.protease import CONSENSUS, DRUGS, POSITIONS, read_isolates
from potentia.golden.builder import Builder
from potentia.golden.errors import InputError
from potentia.golden.layers import stack
from potentia.golden.recipe import Recipe
from potentia.learning import fit, quantize

HEADER = "\t".join(["SeqID", *DRUGS, *POSITIONS, "CompMutList"])


def row(**cells):
    resistances = [cells.get(drug, "NA") for drug in DRUGS]
    return "\t".join(["7", *resistances, *(cells.get(each, "-") for each in POSITIONS), "notes"])


def table(*rows):
    return "\n".join([HEADER, *rows, ""])


CLEAN = table(row(FPV="0.4", P30="N"), row(DRV="12", P10="IF", P2="X", P3=".", P5="W*"))


@pytest.fixture
def read(tmp_path):
    def written_and_read(text):
        (tmp_path / "PI_DataSet.txt").write_bytes(text.encode())
        return read_isolates(tmp_path)

    return written_and_read


def test_residues_become_contact_energies(read):
    isolates = read(CLEAN)
    mixed, single = isolates.energies
    assert len(CONSENSUS) == 99
    assert single[[0, 9, 29, 98]].tolist() == [1.89, 3.93, 1.70, 4.37]
    assert mixed[[1, 2, 4, 9, 29]] == pytest.approx([1.75, 4.17, 3.82, 4.27, 1.67])
    np.testing.assert_equal(isolates.resistances[:, [0, 7]], [[np.nan, 12], [0.4, np.nan]])


def test_isolates_that_look_alike_are_merged(read):
    twins = row(FPV="1", P10="IF"), row(FPV="90", ATV="5", P10="FI"), row(FPV="2", P10="IF", P1=".")
    np.testing.assert_equal(read(table(*twins)).resistances[:, :3], [[2, 5, np.nan]])


VARIANTS = {
    "byte-order mark": "\ufeff" + CLEAN.replace("SeqID\t", "").replace("\n7\t", "\n"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "commas": CLEAN.replace("\t", ",").replace("notes", '"D30N, M46I"'),
    "semicolons": CLEAN.replace("\t", "; "),
    "lower case": CLEAN.lower(),
    "empty rows": CLEAN.replace("\n", "\n\n\t\t\n"),
    "title": "Protease, filtered; 2024\n\n" + CLEAN,
    "empty for NA": CLEAN.replace("NA", ""),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_other_spellings_read_the_same(read, variant):
    np.testing.assert_equal(vars(read(VARIANTS[variant])), vars(read(CLEAN)))


FAULTS = {
    "no header with the columns P1": "a,b\n1,2\n",
    "no isolates": table(),
    "line 1: the header has 0 columns TPV": CLEAN.replace("TPV", "other"),
    "line 1: the header has 2 columns P7": CLEAN.replace("SeqID", "P7"),
    "line 3: 2 fields": table(row(), "1\t2"),
    "line 4, P30: 'J'": table(row(), "", row(P30="J")),
    "line 2, P9: ''": table(row(P9="")),
    "line 2, NFV: '3,5'": table(row(NFV="3,5")),
    "line 2, NFV: '-1'": table(row(NFV="-1")),
    "line 2, NFV: 'INF'": table(row(NFV="inf")),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_with_its_file_and_line(read, message):
    with pytest.raises(InputError, match=f"PI_DataSet.txt: .*{message}"):
        read(FAULTS[message])


def test_hiv_says_what_data_it_lacks(read, tmp_path):
    with pytest.raises(InputError, match="Stanford HIV Drug Resistance Database"):
        potentia.run_experiment("hiv", tmp_path)
    with pytest.raises(InputError, match=r"PI_DataSet\.txt: No such file"):
        potentia.run_experiment("hiv", tmp_path, data=tmp_path)
    with pytest.raises(InputError, match="FPV, too few"):
        potentia.run_experiment("hiv", tmp_path, data=read(CLEAN).path)


def test_the_public_table_is_read_whole(public_data):
    isolates = read_isolates(public_data / "hiv-protease")
    assert isolates.energies.shape == (1902, 99)


def test_mutations_are_scaled_by_the_training_rows_alone(read):
    energies = read(table(row(P30="N"), row(P30="E"), row(P30="W", P50="V"))).energies
    changes = hiv.mutations(energies, np.array([True, True, False]))
    assert changes[:, 29] == pytest.approx([0.03 / 0.05, 0.07 / 0.05, 2])
    assert not np.delete(changes, 29, axis=1).any()


def test_graded_targets_cross_one_half_at_the_threshold():
    assert hiv.graded(np.array([0, 1.75, 3.5, 7])) == pytest.approx([0, 0.2, 0.5, 0.8])


@pytest.mark.parametrize("decision", hiv.DECISIONS)
def test_swapping_the_decision_equals_building_with_it(decision):
    data = potentia.Dataset(np.random.default_rng(0).uniform(-2, 2, (20, 3, 4)))
    last, built = (
        quantize(stack(Builder(4), "elman", [5], 2, both_ways=True, decision=each), data.sequences)
        for each in ("last", decision)
    )
    np.testing.assert_equal(hiv.deciding(last, decision).run(data).outputs, built.run(data).outputs)


def test_logistic_regression_recovers_the_odds_of_two_groups():
    features, targets = np.repeat([[0.0], [1.0]], 10, axis=0), np.arange(20) % 10 < 2
    targets[10:19] = True
    weights, bias = fit_logistic(features, targets, 0)
    assert [bias, bias + weights[0]] == pytest.approx(np.log([2 / 8, 9 / 1]), abs=1e-4)


def test_penalised_logistic_regression_agrees_with_gradient_descent():
    random = np.random.default_rng(0)
    features, targets = random.normal(size=(50, 3)), random.random(50) ** 2
    weights, bias = np.zeros(3), 0.0
    for _ in range(2000):
        errors = expit(features @ weights + bias) - targets
        weights, bias = weights - 0.02 * (errors @ features + 4 * weights), bias - errors.mean()
    assert np.hstack(fit_logistic(features, targets, 4)) == pytest.approx(
        [*weights, bias], abs=1e-4
    )


def test_near_misses_are_one_slip_from_the_word():
    misses = shift_invariance.near_misses()
    assert len(misses) == 5 * 4 + 3
    assert {"BCDEE", "ACDEA", "CADEE", "ACEDE"} <= set(misses) and "ACDEE" not in misses


@pytest.mark.parametrize(("piece", "words"), [("ACDEE", 1), ("BACDE", 0)])
def test_windows_hold_the_word_only_where_asked(piece, words):
    avoid = {f"AB{piece}AA{last}" for last in "ABCDE"}
    texts = shift_invariance.windows(np.random.default_rng(0), [piece], 2, 2000, avoid=avoid)
    assert len(set(texts) - avoid) == 2000
    assert {(len(each), each[2:7], each.count("ACDEE")) for each in texts} == {(10, piece, words)}


def test_mackey_glass_agrees_with_the_method_of_steps():
    def slope(time, value, earlier):
        past = earlier(time - 17)
        return 0.2 * past / (1 + past**10) - 0.1 * value

    piece, expected = lambda time: np.array([1.2]), []
    for start in range(0, 170, 17):
        span = start, start + 17
        options = {"args": (piece,), "dense_output": True, "rtol": 1e-9, "atol": 1e-9}
        piece = solve_ivp(slope, span, piece(start), **options).sol
        expected.extend(piece(np.arange(*span))[0])
    assert learned_delays.mackey_glass(170, 1.2) == pytest.approx(expected, abs=1e-3)


def test_frozen_delays_stay_while_their_weights_learn():
    start = learned_delays.evenly_spaced(learned_delays.predictor(0), 5)
    inputs, targets = np.random.default_rng(0).uniform(-1, 1, (2, 4, 60))
    free, fixed = (
        fit(network, inputs, targets, Recipe.exact(epochs=5)).network
        for network in (start, learned_delays.frozen(start))
    )
    assert sum(each.connections[1].ravel() for each in fixed.delays).tolist() == [*range(0, 40, 5)]
    for before, moved, held in zip(start.delays, free.delays, fixed.delays, strict=True):
        assert (moved.connections[1] != before.connections[1]).any()
        assert (held.connections[0] != before.connections[0]).all()


def test_shift_invariance(tmp_path):
    result = potentia.run_experiment("shift-invariance", tmp_path)
    assert result.passed
    assert result.metrics["shared_accuracy_by_shift"]["word"] == [1] * 6


@pytest.mark.slow
def test_learned_delays(tmp_path):
    result = potentia.run_experiment("learned-delays", tmp_path)
    errors = result.metrics["test_nrmse"]
    assert result.passed and 2 * errors["learned"] <= errors["fixed"] < 0.2


@pytest.mark.slow
def test_hiv(public_data, tmp_path):
    result = potentia.run_experiment("hiv", tmp_path, data=public_data / "hiv-protease")
    accuracy = result.metrics["accuracy"]
    assert result.passed and accuracy["mean"] > accuracy["logistic, graded"] > 0.9
