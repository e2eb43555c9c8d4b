"""Both activation units against their models, on every input code of every function."""

import math
import os
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import FallingEdge, Timer
from numpy.testing import assert_array_equal

from potentia.golden import cordic, fixed, tables
from potentia.golden.activations import ACTIVATIONS
from potentia.golden.types import Array
from potentia.hw.cordic import CordicUnit
from potentia.hw.isa import Bank
from potentia.hw.lookup import LookupUnit
from potentia.sim.benches.block import PERIOD_NS, Block, signed

STRIDE = int(os.environ.get("POTENTIA_CODE_STRIDE", 1))
"""Above 1, only every so many codes are tried."""
# Each function with the unit of its net input and its binary point.
LOADS = [
    [("tanh", 1, 14), ("logistic", 1, 14), ("release", 1, 14), ("sine", math.pi, 14)],
    [("tanh", math.pi, 11), ("release", math.pi, 7), ("step", 1, 14), ("sign", 1, 12)],
]


async def evaluated(
    dut: Any, name: str, table: int, nets: Array, latency: int, interval: int
) -> Array:
    """Lean, because the folded unit takes a long time over so many codes."""
    net, looks_up, value = (dut[f"{name}_{port}"] for port in ("net", "looks_up", "value"))
    await FallingEdge(dut.clk)
    dut[f"{name}_table"].value, seen = table, []
    period, (whole, rest) = Timer(PERIOD_NS, "ns"), divmod(latency, interval)
    for code in [*(nets % 2**16).tolist(), *[0] * whole]:
        net.value, looks_up.value = code, 1
        if interval > 1:
            await period
            looks_up.value = 0
            await Timer((rest - 1) * PERIOD_NS, "ns")
        seen.append(int(value.value))
        await Timer((interval - rest) * PERIOD_NS, "ns")
    looks_up.value = 0
    return signed(seen[whole:])


@cocotb.test()
@cocotb.parametrize(name=["lut8", "lut16", "cordic8", "cordic16", "folded16"])
async def activation_unit(dut: Any, name: str) -> None:
    block, bits = await Block(dut, name).start(), 16 if name.endswith("16") else 8
    formats, folded, is_table = fixed.arithmetic(bits), name == "folded16", name.startswith("lut")
    latency = (
        LookupUnit.latency_of(formats) if is_table else CordicUnit.latency_of(bits, folded=folded)
    )
    interval = CordicUnit.interval_of(bits, folded=folded)
    for functions, stride in zip(LOADS, (STRIDE, 97 * STRIDE), strict=True):
        if is_table:
            fitted = ((ACTIVATIONS[function], point) for function, _, point in functions)
            entries = [
                tables.fit_table(each.function, each.span, point, formats) for each, point in fitted
            ]
            expected = [tables.responses(table, formats) for table in entries]
        else:
            entries = [cordic.describe(*function) for function in functions]
            expected = [cordic.responses(bits, *entry[0].tolist()) for entry in entries]
        await block.load(dict(enumerate(np.concatenate(entries).T, Bank.TABLES)))
        for table, responses in enumerate(expected):
            order = block.random.permutation(2**16)[::stride]
            values = await evaluated(dut, name, table, tables.NETS[order], latency, interval)
            assert_array_equal(values, responses[order])

    # Values that pass straight through, between and right behind those that do not.
    nets, chosen = block.numbers(16, 3000), block.random.integers(0, 4, 3000)
    looks_up = block.flags(3000) * (np.arange(3000) % interval == 0)
    (values,) = await block.play(
        {"net": nets, "looks_up": looks_up, "table": chosen}, ["value"], latency
    )
    assert_array_equal(
        signed(values), np.where(looks_up, np.array(expected)[chosen, nets + 2**15], nets)
    )
