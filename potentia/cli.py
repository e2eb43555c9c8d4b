"""The command line: its grammar, and how results and failures are printed."""

import argparse
import json
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from potentia.golden.errors import InputError, PotentiaError
from potentia.progress import ProgressDisplay


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


class Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *ignored: object) -> None:
        from importlib.metadata import version

        print(f"potentia {version('potentia')}")
        parser.exit()


def sizes(text: str) -> list[int]:
    return [int(size) for size in text.split(",")]


def make_parser() -> Parser:
    parser = Parser(
        prog="potentia",
        description="From a file of sequences to a recurrent network on a cheap FPGA.",
        epilog="New here? Run `potentia demo`.",
    )
    parser.add_argument("--version", action=Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str, *common: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        for each in common:
            if each.startswith("model"):
                sub.add_argument(
                    "model", metavar="MODEL", nargs=each[5:] or None, help="a model file"
                )
            elif each == "data":
                sub.add_argument("data", metavar="DATA", help="a .ts file, or a CSV to forecast")
            elif each == "board":
                sub.add_argument("--board", default="icebreaker", help="default: icebreaker")
            elif each == "arithmetic":
                sub.add_argument(
                    "--bits", type=int, choices=[8, 16], help="default: the model's, or 8"
                )
                sub.add_argument(
                    "--unit", choices=["lut", "cordic"], help="default: the model's, or lut"
                )
            elif each == "folder":
                sub.add_argument(
                    "-o", "--output", metavar="DIR", required=True, help="where to write"
                )
        sub.add_argument("--json", action="store_true", help="print one JSON object")
        return sub

    sub = command("demo", "train, simulate, build and run on the bundled data")
    sub.add_argument(
        "-o", "--output", metavar="DIR", default="potentia-demo", help="default: potentia-demo"
    )

    sub = command("train", "train a network and quantize it", "data", "arithmetic")
    sub.add_argument(
        "-o", "--output", metavar="MODEL", required=True, help="the model file to write"
    )
    sub.add_argument("--test", metavar="DATA", help="sequences that are only scored")
    sub.add_argument("--forecast", metavar="COLUMN", help="forecast this column of a CSV series")
    sub.add_argument("--horizon", type=int, metavar="N", help="the steps ahead (default: 1)")
    sub.add_argument(
        "--cell",
        default="potentiated",
        metavar="CELL[,CELL...]",
        help="potentiated (default), elman, jordan, input-filter, focused, decaying, tdnn, "
        "adaptive-delay, full, second-order, continuous, gru or lstm",
    )
    sub.add_argument(
        "--form",
        help="potentiated: gated, leaky, plain; focused: linear, squashed; "
        "gru: reset-after, reset-before",
    )
    sub.add_argument("--taps", type=int, help="the steps that elman, tdnn and adaptive-delay see")
    sub.add_argument("--bidirectional", action="store_true", help="run each layer both ways")
    sub.add_argument("--parts", type=int, metavar="T", help="cut each sequence into T steps")
    sub.add_argument(
        "--decision",
        help="last (default), mean (default if bidirectional), max, mode, step:N or every",
    )
    sub.add_argument(
        "--rule",
        help="bptt (default), real-time, truncated, blockwise, rtrl, rtrl-subgrouped or focused",
    )
    sub.add_argument("--activation", choices=["tanh", "logistic", "sine"], help="default: tanh")
    sub.add_argument(
        "--hidden",
        type=sizes,
        default=[32],
        metavar="N[,N...]",
        help="neurons in each layer (default: 32)",
    )
    sub.add_argument("--epochs", type=int, help="default: as many as make 1,500 updates")
    sub.add_argument("--seed", type=int, default=0, help="default: 0")

    sub = command("info", "say whether a model fits and how fast it runs", "model", "board")
    sub.add_argument("--steps", type=float, help="steps per sequence (default: the training mean)")

    sub = command("run", "recognise sequences, here or on a board", "model", "data")
    where = sub.add_mutually_exclusive_group()
    where.add_argument("--port", help="the board's serial port; the model is loaded if need be")
    where.add_argument("--float", action="store_true", help="use the network before rounding")

    sub = command(
        "sim", "compare the gateware with the integer model", "model", "data", "board", "arithmetic"
    )
    sub.add_argument("--level", choices=["core", "pins"], default="core", help="default: core")
    sub.add_argument("--waves", metavar="FILE", help="record the core's signals as VCD")

    sub = command(
        "verilog", "write Verilog and constraints", "model?", "folder", "board", "arithmetic"
    )
    sub.add_argument("--interface", choices=["uart"], help="how the host reaches the core")
    sub.add_argument("--vectors", metavar="DATA", help="add a self-checking testbench.v for DATA")

    command(
        "build",
        "build a bitstream; a model that is given must fit",
        "model?",
        "folder",
        "board",
        "arithmetic",
    )

    sub = command("flash", "program a board with openFPGALoader")
    sub.add_argument("folder", metavar="DIR", help="the output of `potentia build`")
    sub.add_argument(
        "--persist", action="store_true", help="write the flash (the iCEBreaker always does)"
    )

    command("emulate", "run an emulated board until interrupted", "board", "arithmetic")

    sub = command("load", "load a model into a board and verify it", "model")
    sub.add_argument("--port", required=True, help="the board's serial port")

    sub = command("experiment", "reproduce an experiment from scratch, ending on the core")
    which = sub.add_mutually_exclusive_group(required=True)
    which.add_argument("name", metavar="NAME", nargs="?", help="one of those that --list gives")
    which.add_argument("--list", action="store_true", help="list the experiments")
    sub.add_argument("--data", metavar="PATH", help="for an experiment on data that is not bundled")
    sub.add_argument("--seed", type=int, default=0, help="default: 0")
    sub.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        default="experiments",
        help="for the plot (default: experiments)",
    )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else list(argv)
    # The matrices are too small for BLAS threads, which would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        arguments = make_parser().parse_args(words or ["--help"])
        from potentia.commands import COMMANDS

        with ProgressDisplay() as progress:
            outcome = COMMANDS[arguments.command](arguments, progress)
        print(json.dumps(outcome.fields) if arguments.json else outcome.text, flush=True)
        outcome.afterwards()
    except PotentiaError as error:
        print(f"potentia: {error}", file=sys.stderr)
        if "--json" in words:
            print(json.dumps({"error": str(error)}))
        return error.exit_status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader has seen enough, as `head` does; keep the interpreter from flushing again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return int(not outcome.passed)
