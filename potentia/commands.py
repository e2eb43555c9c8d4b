"""Each command: a call into the Python API, and its result as fields and as text."""

import contextlib
import json
import shlex
import signal
import time
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import potentia
from potentia.golden.errors import InputError
from potentia.golden.types import Progress

if TYPE_CHECKING:
    from potentia.forecasting import Errors
    from potentia.golden.model import Recognition
    from potentia.golden.series import Series

NETWORK_OPTIONS = "cell hidden activation form taps seed"


@dataclass(frozen=True)
class Outcome:
    fields: dict[str, Any]
    text: str
    passed: bool = True
    afterwards: Callable[[], None] = lambda: None


def demo(arguments: Namespace, progress: Progress) -> Outcome:
    from potentia.demo import run_demo

    result = run_demo(arguments.output, progress)
    folder, model, test, training = map(
        shlex.quote, (arguments.output, result.model, result.test_data, result.training_data)
    )
    cycles, clock = result.cycles_per_step, result.build.clock_mhz
    text = f"""
Japanese Vowels: which of 9 speakers is talking? 12 inputs, 32 potentiated neurons.
  Accuracy    {result.accuracy:.1%} of the test utterances, on the emulated iCEBreaker
  Bit-exact   {result.mismatches} mismatches in {result.values_compared:,} values
  Speed       {cycles:.1f} cycles per step, {cycles / clock:.2f} us at {clock:g} MHz
  Bitstream   {result.bitstream} (timing met: {result.build.fmax_mhz:.1f} MHz)

Next, with `uv run` in front if you use uv:
  Train another network   potentia train {training} --cell lstm -o my.model
  See how fast it runs    potentia info my.model
  Start a virtual board   potentia emulate
  Or program a real one   potentia flash {folder}
  Recognise on either     potentia run {model} {test} --port PORT"""
    return Outcome(asdict(result), text, not result.mismatches)


def train(arguments: Namespace, progress: Progress) -> Outcome:
    _spare(arguments.output, arguments.data, arguments.test)
    if arguments.forecast is not None:
        return _train_forecaster(arguments, progress)
    if arguments.horizon is not None:
        raise InputError("--horizon goes with --forecast COLUMN")
    data = potentia.read(arguments.data)
    scored = potentia.read(arguments.test) if arguments.test else data
    scored.require_channels(data.channels)
    options = _options(
        arguments, f"{NETWORK_OPTIONS} bidirectional parts decision rule bits unit epochs"
    )
    began = time.perf_counter()
    model = potentia.train(data, progress=progress, **options)
    seconds = time.perf_counter() - began
    potentia.save(model, arguments.output)
    fields: dict[str, Any] = {
        "accuracy": model.run(scored).accuracy,
        "float_accuracy": model.run_float(scored).accuracy,
        "scored_on": "test" if arguments.test else "training",
        "weights": model.graph.weight_count(),
        "seconds": seconds,
    }
    lines = [
        f"Trained {fields['weights']:,} weights in {seconds:.1f} s and wrote {arguments.output}."
    ]
    if scored.labels:
        lines.append(
            f"Accuracy on the {fields['scored_on']} data: {fields['accuracy']:.1%} "
            f"({fields['float_accuracy']:.1%} before rounding)."
        )
    if not arguments.test:
        lines.append("Pass --test DATA to score sequences that it has not seen.")
    return Outcome(fields, "\n".join(lines))


def _train_forecaster(arguments: Namespace, progress: Progress) -> Outcome:
    from potentia.forecasting import train_forecaster

    unsuitable = {
        "--bidirectional": arguments.bidirectional,
        "--parts": arguments.parts is not None,
        "--decision": arguments.decision not in (None, "every"),
    }
    for option in filter(unsuitable.get, unsuitable):
        raise InputError(f"{option} cannot go with --forecast, which answers at every step")
    recipe = potentia.Recipe.exact().changed(**_options(arguments, "rule bits unit epochs"))
    began = time.perf_counter()
    result = train_forecaster(
        arguments.data,
        arguments.forecast,
        1 if arguments.horizon is None else arguments.horizon,
        recipe=recipe,
        progress=progress,
        **_options(arguments, f"{NETWORK_OPTIONS} test"),
    )
    seconds, model = time.perf_counter() - began, result.model
    potentia.save(model, arguments.output)
    fields = {
        "accuracy": None,
        "float_accuracy": None,
        **asdict(result.held_out),
        "scored_on": "held-out",
        "test": result.test and asdict(result.test),
        "inputs": result.inputs,
        "epochs": result.epochs,
        "weights": model.graph.weight_count(),
        "seconds": seconds,
    }

    def scored(place: str, errors: "Errors") -> str:
        return (
            f"RMSE of {errors.forecasts:,} forecasts {place}: {errors.rmse:.4g} "
            f"({errors.float_rmse:.4g} before rounding). "
            f"Repeating the last value gives {errors.last_value_rmse:.4g}."
        )

    lines = [
        f"Trained {fields['weights']:,} weights in {seconds:.1f} s and wrote {arguments.output}.",
        f"Inputs: {', '.join(result.inputs)}.",
        scored("of the held-out end", result.held_out),
        *([scored("of the test series", result.test)] if result.test else []),
    ]
    return Outcome(fields, "\n".join(lines))


def info(arguments: Namespace, progress: Progress) -> Outcome:
    result = potentia.info(potentia.load(arguments.model), arguments.board, steps=arguments.steps)
    verdict = "fits" if result.fits else "does not fit"
    lines = [
        f"{arguments.model} {verdict} the {result.board}: "
        f"{result.weights:,} weights, {result.macs_per_step:,} MACs per step."
    ]
    lines += [
        f"  {name:<24}{needed:>9,} of {available:,}{'  <- too many' * (needed > available)}"
        for name, (needed, available) in result.resources.items()
    ]
    if result.most_steps:
        lines.append(f"A sequence may have up to {result.most_steps:,} steps.")
    if result.fits:
        lines += [
            f"For sequences of {result.steps:.4g} steps at {result.clock_mhz:g} MHz:",
            f"  {result.cycles_per_step:.1f} cycles per step, readout included",
            f"  {result.core_steps_per_second:,.0f} steps per second in the core",
            f"  {result.link_steps_per_second:,.0f} steps per second over the serial link",
        ]
    return Outcome(asdict(result), "\n".join(lines))


def run(arguments: Namespace, progress: Progress) -> Outcome:
    model = potentia.load(arguments.model)

    def answer_to(data: potentia.Dataset) -> "Recognition":
        data.require_channels(len(model.scaling.mean))
        if arguments.port is None:
            return model.run_float(data) if arguments.float else model.run(data)
        with potentia.Device(arguments.port, progress) as device:
            return device.run(model, data)

    if model.forecast:
        from potentia.golden.series import read_series

        series = read_series(arguments.data, model.forecast.columns)
        return _forecasts(series, model.forecast.horizon, answer_to(series.data))
    result = answer_to(data := potentia.read(arguments.data))
    lines = ["sequence\tprediction\tconfidence" + "\tlabel" * bool(data.labels)]
    for index, prediction in enumerate(result.predictions):
        label = f"\t{data.labels[index]}" if data.labels else ""
        answers = prediction if isinstance(prediction, list) else [prediction]
        for answer, confidence in zip(answers, result.confidences[index].reshape(-1), strict=True):
            lines.append(f"{index + 1}\t{answer}\t{confidence:.2f}{label}")
    if data.labels:
        lines.append(f"Accuracy: {result.accuracy:.1%} of {len(data):,} sequences.")
    arrays = {
        name: [each.tolist() for each in vars(result)[name]] for name in ("outputs", "confidences")
    }
    return Outcome(vars(result) | arrays, "\n".join(lines))


def _forecasts(series: "Series", horizon: int, result: "Recognition") -> Outcome:
    column, forecasts = series.columns[0], result.predictions[0]
    rows = zip(series.times, series.values[:, 0], forecasts, strict=True)
    lines = [f"time\t{column}\tforecast, {horizon} ahead"]
    lines += [f"{when}\t{value:.7g}\t{forecast:.7g}" for when, value, forecast in rows]
    fields = {
        "predictions": result.predictions,
        "outputs": [each.tolist() for each in result.outputs],
        "accuracy": None,
        "column": column,
        "horizon": horizon,
        "times": series.times,
    }
    return Outcome(fields, "\n".join(lines))


def sim(arguments: Namespace, progress: Progress) -> Outcome:
    _spare(arguments.waves, arguments.model, arguments.data)
    model = potentia.load(arguments.model)
    options = _options(arguments, "board level waves bits unit")
    result = potentia.simulate(model, arguments.data, progress=progress, **options)
    text = (
        f"{'FAIL' if result.mismatches else 'PASS'}: {result.mismatches:,} mismatches in "
        f"{result.values_compared:,} values; {result.cycles_per_step:.1f} cycles per step"
    )
    accuracy = "" if result.accuracy is None else f"; accuracy {result.accuracy:.1%}"
    return Outcome(asdict(result), f"{text}{accuracy}.", not result.mismatches)


def verilog(arguments: Namespace, progress: Progress) -> Outcome:
    model = potentia.load(arguments.model) if arguments.model else None
    result = potentia.verilog(
        arguments.output, model, arguments.board, **_options(arguments, "vectors bits unit")
    )
    lines = [*result.files, f"The top module is {result.top}."]
    if arguments.vectors:
        folder = shlex.quote(arguments.output)
        lines.append(f"Check it with: cd {folder} && iverilog -g2012 *.v && vvp a.out")
    return Outcome(asdict(result), "\n".join(lines))


def build(arguments: Namespace, progress: Progress) -> Outcome:
    model = potentia.load(arguments.model) if arguments.model else None
    result = potentia.build(
        arguments.output,
        model,
        arguments.board,
        progress=progress,
        **_options(arguments, "bits unit"),
    )
    lines = [
        f"{result.bitstream}: {result.lanes} lanes at {result.clock_mhz:g} MHz "
        f"(timing met: {result.fmax_mhz:.1f} MHz).",
        *(
            f"  {name:<12}{used:>6,} of {total:,}"
            for name, (used, total) in result.resources.items()
        ),
        "It holds no model: put it on a board with `potentia flash`, then use `potentia load`.",
    ]
    return Outcome(asdict(result), "\n".join(lines))


def flash(arguments: Namespace, progress: Progress) -> Outcome:
    bitstream = potentia.flash(arguments.folder, persist=arguments.persist)
    return Outcome({"bitstream": str(bitstream)}, f"Programmed {bitstream}.")


def emulate(arguments: Namespace, progress: Progress) -> Outcome:
    emulator = potentia.emulate(
        arguments.board, progress=progress, **_options(arguments, "bits unit")
    )
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)

    def serve() -> None:
        with emulator, contextlib.suppress(KeyboardInterrupt):
            emulator.wait()

    text = f"The emulated board is at {emulator.port}. Pass that as --port; Ctrl-C stops it."
    return Outcome({"port": emulator.port}, text, afterwards=serve)


def load(arguments: Namespace, progress: Progress) -> Outcome:
    model = potentia.load(arguments.model)
    with potentia.Device(arguments.port, progress) as device:
        result = device.load(model)
    text = f"Loaded and verified {result.bytes:,} bytes in {result.seconds:.2f} s."
    return Outcome(asdict(result), text)


def experiment(arguments: Namespace, progress: Progress) -> Outcome:
    from potentia.experiments import EXPERIMENTS

    if arguments.list:
        lines = [f"{name:<20}{summary}" for name, summary in EXPERIMENTS.items()]
        return Outcome({"experiments": list(EXPERIMENTS)}, "\n".join(lines))
    result = potentia.run_experiment(
        arguments.name,
        arguments.output,
        data=arguments.data,
        seed=arguments.seed,
        progress=progress,
    )
    lines = [
        *(f"{name}: {json.dumps(value)}" for name, value in result.metrics.items()),
        f"{'PASS' if result.passed else 'FAIL'}: {result.mismatches:,} mismatches in "
        f"{result.values_compared:,} values on the core. The plot is {result.plot}.",
    ]
    return Outcome(asdict(result), "\n".join(lines), result.passed)


def _options(arguments: Namespace, names: str) -> dict[str, Any]:
    return {name: vars(arguments)[name] for name in names.split()}


def _spare(output: str | None, *inputs: str | None) -> None:
    """Refuse to write over a file that the command reads."""
    if output and Path(output).resolve() in {Path(each).resolve() for each in inputs if each}:
        raise InputError(f"{output}: this is an input of the command, and would be overwritten")
