"""Each command: a call into the Python API, and its result as fields and as text."""

from potentia.commands.hardware import build, emulate, flash, load, verilog
from potentia.commands.models import info, run, sim
from potentia.commands.showcase import demo, experiment
from potentia.commands.training import train

COMMANDS = {
    command.__name__: command
    for command in (demo, train, info, run, sim, verilog, build, flash, emulate, load, experiment)
}
