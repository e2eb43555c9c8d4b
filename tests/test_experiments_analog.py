"""The frequency meter and the figure of eight: scores against closed forms, and whole runs."""

import numpy as np
import pytest

import potentia
from potentia.experiments import figure_eight, frequency_meter
from potentia.experiments.figure_eight import PERIOD, Tracing, Trial
from potentia.experiments.frequency_meter import Tones
from potentia.golden.model import Recognition


def angles(steps=20 * PERIOD, period=PERIOD):
    return 0.3 + 2 * np.pi * np.arange(steps) / period


def eight(angle):
    return np.column_stack([np.sin(angle), np.sin(2 * angle)])


def test_tones_have_their_frequencies_and_cover_the_range():
    tones = Tones.draw(21, np.random.default_rng(0))
    assert (np.floor(tones.frequencies * 100) == np.arange(4, 25)).all()
    # Only a sinusoid of frequency f obeys x[t - 1] + x[t + 1] = 2 cos(2 pi f) x[t].
    factors, signals = 2 * np.cos(2 * np.pi * tones.frequencies[:, None]), tones.signals
    assert signals[:, :-2] + signals[:, 2:] == pytest.approx(factors * signals[:, 1:-1], abs=1e-9)
    peaks = np.abs(signals).max(axis=1)
    assert np.ptp(peaks) > 0.5
    assert np.ptp(signals[:, 0] / peaks) > 1.5


def test_the_error_is_an_rms_percentage_of_the_range():
    tones = Tones.draw(1000, np.random.default_rng(0))
    assert tones.rms_error_percent(tones.frequencies - 0.0021) == pytest.approx(1)
    assert tones.rms_error_percent(np.full(1000, 0.145)) == pytest.approx(100 / 12**0.5, rel=1e-3)


def test_outputs_that_meet_the_targets_read_as_the_frequencies():
    tones = Tones.draw(10, np.random.default_rng(0))
    answers = Recognition([], tones.targets[:, None], None, None)
    assert frequency_meter.readings_of(answers) == pytest.approx(tones.frequencies)


@pytest.mark.parametrize("phase", np.linspace(0, 2 * np.pi, 7))
def test_the_figure_itself_passes_from_any_phase(phase):
    assert Tracing.of(eight(angles() + phase)).share_of_limits < 0.01


@pytest.mark.parametrize(("offset", "passes"), [(0.03, True), (0.06, False)])
def test_the_distance_is_measured_across_the_curve(offset, passes):
    angle = angles()
    normal = np.column_stack([-2 * np.cos(2 * angle), np.cos(angle)])
    tracing = Tracing.of(eight(angle) + offset * normal / np.hypot(*normal.T)[:, None])
    assert tracing.rms_distance == pytest.approx(offset, rel=0.03)
    assert (tracing.share_of_limits < 1) == passes


@pytest.mark.parametrize("error", [-0.5, -0.012, -0.008, 0.008, 0.012, 0.5])
def test_the_period_must_be_within_one_percent(error):
    tracing = Tracing.of(eight(angles(period=PERIOD * (1 + error))))
    assert tracing.period_error == pytest.approx(abs(error), abs=2e-4)
    assert (tracing.share_of_limits < 1) == (abs(error) < 0.01)


def test_one_late_lap_is_not_averaged_away():
    angle = angles()
    angle[10 * PERIOD + 5 :] -= 2 * np.pi * 0.02
    assert Tracing.of(eight(angle)).period_error == pytest.approx(0.02, abs=1e-3)


@pytest.mark.parametrize(
    "stray",
    [
        lambda angle: eight(angle / 2 % np.pi),
        lambda angle: eight(angle + np.pi * (angle // np.pi == 11)),
        lambda angle: eight(-angle),
        lambda angle: eight(np.minimum(angle, 30 * np.pi)),
        lambda angle: eight(0 * angle),
    ],
    ids=["one lobe only", "one lobe missed once", "backwards", "stalls", "never moves"],
)
def test_staying_on_the_curve_is_not_enough(stray):
    tracing = Tracing.of(stray(angles()))
    assert tracing.rms_distance < 1e-3
    assert not tracing.both_lobes
    assert tracing.share_of_limits > 1


def kicked_run(trial, throw, fading):
    """The figure, pushed aside by each kick and returning exponentially."""
    points = eight(angles(len(trial.data.sequences[0])))
    for time in trial.kick_times:
        points[time:, 1] += throw * fading ** np.arange(len(points) - time)
    return points


@pytest.mark.parametrize(
    ("throw", "fading", "passes"),
    [(1, 0.9, True), (0.4, 0.997, False), (0.1, 0.9, False)],
    ids=["recovers", "recovers too slowly", "barely kicked"],
)
def test_a_trial_needs_a_real_kick_and_a_recovery(throw, fading, passes):
    trial = Trial.draw(20, 3, np.random.default_rng(0))
    score = trial.score(kicked_run(trial, throw, fading))
    assert score.all_free_laps.share_of_limits < 0.01
    assert score.median_throw == pytest.approx(throw, rel=0.3)
    assert (score.share_of_limits < 1) == passes


def test_a_late_drift_is_not_hidden_by_the_laps_before():
    trial = Trial.draw(1000, 1, np.random.default_rng(0))
    points = kicked_run(trial, 1, 0.9)
    points[trial.kick_times[0] - 10 * PERIOD : trial.kick_times[0]] *= 1.1
    score = trial.score(points)
    assert score.all_free_laps.share_of_limits < 1 < score.share_of_limits


def test_the_network_has_no_input_but_the_kicks():
    trial = Trial.draw(1000, 2, np.random.default_rng(0))
    driven = np.flatnonzero(trial.data.sequences[0].any(axis=1))
    assert driven[0] >= 1000 * PERIOD
    assert len(driven) == 2 * figure_eight.KICK_STEPS


def test_the_target_takes_the_phase_of_each_run():
    candidates = np.stack([eight(angles(48) + phase) for phase in range(6)], axis=2)
    runs = 0.7 * candidates[..., [4, 1]] + np.random.default_rng(0).normal(0, 0.2, (48, 2, 2))
    assert (figure_eight.nearest(candidates, runs) == candidates[..., [4, 1]]).all()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "neurons"), [("frequency-meter", 4), ("figure-eight", 6)])
def test_the_experiment_passes_on_the_core(name, neurons, tmp_path):
    experiment = potentia.run_experiment(name, tmp_path)
    assert experiment.passed, experiment.metrics
    assert experiment.metrics["neurons"] <= neurons
    assert {"sine", "tanh"} <= experiment.metrics.keys()
