"""From a file of sequences to a recurrent network on a cheap FPGA. See docs/python.md."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from potentia.boards.bitstream import flash as flash
    from potentia.boards.driver import Device as Device
    from potentia.datasets import japanese_vowels as japanese_vowels
    from potentia.datasets import read as read
    from potentia.deployment import build as build
    from potentia.deployment import verilog as verilog
    from potentia.dynamics_plots import plot_bifurcation as plot_bifurcation
    from potentia.dynamics_plots import plot_cobweb as plot_cobweb
    from potentia.dynamics_plots import plot_hysteresis as plot_hysteresis
    from potentia.estimates import info as info
    from potentia.experiments import run_experiment as run_experiment
    from potentia.golden.activations import Curve as Curve
    from potentia.golden.boltzmann_learning import train_boltzmann as train_boltzmann
    from potentia.golden.builder import Builder as Builder
    from potentia.golden.dataset import Dataset as Dataset
    from potentia.golden.dynamics import Neuron as Neuron
    from potentia.golden.errors import BoardError as BoardError
    from potentia.golden.errors import InputError as InputError
    from potentia.golden.errors import PotentiaError as PotentiaError
    from potentia.golden.errors import ToolError as ToolError
    from potentia.golden.losses import gaussian_targets as gaussian_targets
    from potentia.golden.model import Model as Model
    from potentia.golden.modelfile import load as load
    from potentia.golden.modelfile import save as save
    from potentia.golden.recipe import Recipe as Recipe
    from potentia.golden.rules import OnlineLearner as OnlineLearner
    from potentia.golden.settling import BoltzmannMachine as BoltzmannMachine
    from potentia.golden.settling import boltzmann as boltzmann
    from potentia.golden.settling import fixed_point_network as fixed_point_network
    from potentia.golden.settling import hopfield as hopfield
    from potentia.golden.settling import mean_field as mean_field
    from potentia.learning import fit as fit
    from potentia.learning import quantize as quantize
    from potentia.learning import train as train
    from potentia.simulation import emulate as emulate
    from potentia.simulation import simulate as simulate

# Names load on first use: `potentia --help` should not wait for Numba and Amaranth.
_EXPORTS = {
    "boards.bitstream": ["flash"],
    "boards.driver": ["Device"],
    "datasets": ["japanese_vowels", "read"],
    "deployment": ["build", "verilog"],
    "dynamics_plots": ["plot_bifurcation", "plot_cobweb", "plot_hysteresis"],
    "estimates": ["info"],
    "experiments": ["run_experiment"],
    "golden.activations": ["Curve"],
    "golden.boltzmann_learning": ["train_boltzmann"],
    "golden.builder": ["Builder"],
    "golden.dataset": ["Dataset"],
    "golden.dynamics": ["Neuron"],
    "golden.errors": ["BoardError", "InputError", "PotentiaError", "ToolError"],
    "golden.model": ["Model"],
    "golden.modelfile": ["load", "save"],
    "golden.losses": ["gaussian_targets"],
    "golden.recipe": ["Recipe"],
    "golden.rules": ["OnlineLearner"],
    "golden.settling": [
        "BoltzmannMachine",
        "boltzmann",
        "fixed_point_network",
        "hopfield",
        "mean_field",
    ],
    "learning": ["fit", "quantize", "train"],
    "simulation": ["emulate", "simulate"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}


def __dir__() -> list[str]:
    return sorted(_HOMES)


if not TYPE_CHECKING:
    __all__ = __dir__()

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'potentia' has no attribute {name!r}")
        return getattr(importlib.import_module(f"potentia.{_HOMES[name]}"), name)
