import wave

import numpy as np
import pytest

import potentia
from potentia.experiments import compression, kariba
from potentia.experiments.codec import MULTIPLIERS, RANGE_FLOOR, Codec, Predictor, levels
from potentia.experiments.speech import read_digits


@pytest.fixture(scope="module")
def tones():
    """Two swelling tones in a little noise."""
    steps, noise = np.arange(1500), np.random.default_rng(0).normal(0, 0.05, (2, 1500))
    return list(3 * np.sin(steps / 480) * np.sin(np.outer([0.2, 0.5], steps)) + noise)


def textbook_dpcm(signal, coefficient, bits):
    multipliers, sample, reach = np.r_[MULTIPLIERS[bits][::-1], MULTIPLIERS[bits]], 0.0, RANGE_FLOOR
    for value in signal:
        candidates = coefficient * sample + reach * levels(bits)
        code = np.abs(candidates - value).argmin()
        sample, reach = candidates[code], reach * multipliers[code] + RANGE_FLOOR
        yield sample


@pytest.mark.parametrize("bits", compression.RATES)
def test_the_chips_arithmetic_does_not_handicap_dpcm(tones, bits):
    exact = compression.snr(tones, [np.array([*textbook_dpcm(x, 0.9, bits)]) for x in tones])
    codec = Codec(compression.linear([0.9]), bits, tones)
    assert compression.coded_snr(codec, tones) == pytest.approx(exact, abs=0.5)


@pytest.mark.parametrize("activation", compression.ACTIVATIONS)
@pytest.mark.parametrize("bits", compression.RATES)
def test_the_decoder_follows_the_encoder_from_the_codes_alone(tones, bits, activation):
    def wiring(builder, latest):
        return compression.recurrent_wiring(activation, builder, latest)

    codec = Codec(Predictor(wiring, np.zeros(0)), bits, tones)
    codes = codec.encode(tones)
    assert set(np.concatenate(codes)) == set(range(2**bits))
    inside = codec.encoder.integer.trace(codec.encoder.samples(potentia.Dataset(tones))[0])
    decoder = codec.decoder
    remembered = decoder.graph.values_of(decoder.graph.output, inside)[:, 0]
    assert (codec.decode(codes)[0] == remembered * 2.0**-decoder.integer.answer_point).all()


def test_takes_decide_the_split_and_faulty_recordings_are_named(tmp_path):
    def record(name, samples, rate=8000):
        with wave.open(str(tmp_path / name), "wb") as file:
            file.setparams((1, 2, rate, 0, "NONE", ""))
            file.writeframes(np.array(samples, "<i2").tobytes())

    record("3_ann_4.wav", [1, -2])
    with pytest.raises(potentia.InputError, match="later ones to train on"):
        read_digits(tmp_path)
    record("3_ann_5.wav", [4, 0, -32768])
    assert [len(part[0]) for part in read_digits(tmp_path)] == [3, 2]
    record("3_ann_6.wav", [1], rate=44100)
    with pytest.raises(potentia.InputError, match=r"3_ann_6\.wav: .*8000 Hz"):
        read_digits(tmp_path)
    (tmp_path / "3_ann_6.wav").write_text("not a recording")
    with pytest.raises(potentia.InputError, match=r"3_ann_6\.wav: this is not a WAV"):
        read_digits(tmp_path)


@pytest.mark.parametrize(
    ("column", "published"), [("rainfall", [77.6, 49.2, 49.1]), ("flow", [714, 572, 375])]
)
def test_the_zambezi_baselines(public_data, column, published):
    record = kariba.read_record(public_data / "zambezi", column)
    errors = [record.error(each) for each in kariba.baselines(record).values()]
    assert errors == pytest.approx(published, rel=0.002)


def test_a_forecast_knows_nothing_of_its_own_month_or_later():
    values, months = np.random.default_rng(0).uniform(0, 9, 200), np.arange(200) % 12
    records = [kariba.Record(np.r_[values[:160], values[160:] + up], months, 0) for up in (0, 5)]
    problems = [kariba.Problem(each) for each in records]
    np.testing.assert_equal(*(each.examples() for each in problems))
    np.testing.assert_equal(*(each.forecasts(each.inputs)[0] for each in problems))
    np.testing.assert_allclose(
        *([each[0] for each in kariba.baselines(record).values()] for record in records)
    )


def test_a_missing_month_is_named(tmp_path):
    (tmp_path / "vicfalls_monthly.csv").write_text("year,month,flow\n1950,12,5\n1951,2,6\n")
    with pytest.raises(potentia.InputError, match="the month after 1950-12 is missing"):
        kariba.read_record(tmp_path, "flow")


@pytest.mark.parametrize("name", ["kariba", "compression"])
def test_without_data_the_message_says_where_it_is(name, tmp_path):
    with pytest.raises(potentia.InputError, match=r"--data .*https://github\.com/"):
        potentia.run_experiment(name, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "folder"), [("kariba", "zambezi"), ("compression", "spoken-digits")]
)
def test_the_experiment_passes(public_data, tmp_path, name, folder):
    assert potentia.run_experiment(name, tmp_path, data=public_data / folder).passed
