"""From a file of sequences to a recurrent network on a cheap FPGA. See docs/python.md."""

import lazy_loader

# The stub lists the names. Each loads on first use, so that `--help` does not wait for Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
