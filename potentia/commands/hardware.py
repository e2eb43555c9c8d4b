"""The commands that make gateware and reach a board."""

import contextlib
import shlex
import signal
from argparse import Namespace
from dataclasses import asdict

import potentia
from potentia.commands.outcome import Outcome, options_of
from potentia.golden.types import Progress


def verilog(arguments: Namespace, progress: Progress) -> Outcome:
    model = potentia.load(arguments.model) if arguments.model else None
    result = potentia.verilog(
        arguments.output, model, arguments.board, **options_of(arguments, "vectors bits unit")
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
        **options_of(arguments, "bits unit"),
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
        arguments.board, progress=progress, **options_of(arguments, "bits unit")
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
