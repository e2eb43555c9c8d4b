"""The blocks that turn outputs into an answer."""

from typing import Any

import cocotb
import numpy as np
from numpy.testing import assert_array_equal

from potentia.golden import fixed
from potentia.golden.decisions import ranking
from potentia.hw.isa import Action
from potentia.hw.pool import Pool
from potentia.hw.readout import Readout, signed_results
from potentia.sim.benches.block import Block, signed

CLASSES = 5


@cocotb.test()
async def pool(dut: Any) -> None:
    """Every length up to 40, and then the largest sums that can occur."""
    block = await Block(dut, "pool").start()
    cases = [block.numbers(16, steps * CLASSES).reshape(steps, -1) for steps in range(1, 41)]
    for outputs in [*cases, np.tile([fixed.VALUE_MAX, fixed.VALUE_MIN], (2**16 - 1, 1))]:
        steps, classes = outputs.shape
        padded = np.pad(outputs, ((0, 0), (0, 1)))
        adds = np.tile(np.arange(classes + 1) < classes, steps)
        await block.play({"add": adds, "value": padded.ravel(), "next_step": ~adds}, [], 3)
        dividing = np.insert(np.ones(classes * Pool.DIVIDE_CYCLES, int), 0, 0)
        await block.cycle(length=steps)
        ready, means = await block.play({"divide": dividing}, ["has_mean", "mean"], 0)
        assert_array_equal(signed(means[ready == 1]), outputs.sum(axis=0) // steps)
        await block.play({"clear": [1], "divide": [0]}, [], 2)


@cocotb.test()
async def readout(dut: Any) -> None:
    """Ties, extremes and gaps between outputs, with a reader that stalls."""
    block = await Block(dut, "readout").start()
    outputs = np.vstack(
        [block.numbers(bits, 200 * CLASSES).reshape(-1, CLASSES) for bits in (2, 16)]
    )
    outputs[7], words = fixed.VALUE_MIN, []

    async def act(action: Action, value: int = 0, then: int = 0) -> None:
        for each in [action, *[Action.NONE] * then]:
            await block.cycle(action=each, value=value, results_ready=block.flags(1)[0])
            if block["results_valid"] and block["results_ready"]:
                words.append(block["results_payload"])

    for row in outputs:
        for value in row:
            await act(Action.OUTPUT, value, then=block.random.random() < 0.2)
        await act(Action.WINNER)
        await act(Action.MARGIN, then=2)
        while not block["has_room"]:
            await act(Action.NONE)
    await act(Action.NONE, then=100)
    winners, margins = ranking(outputs, fixed.VALUE_MIN)
    assert_array_equal(
        signed_results(words, CLASSES + 2), np.column_stack([outputs, winners, margins])
    )

    for steps in np.split(np.arange(len(outputs)), 20):
        widest = -1
        for step in steps:
            for value in outputs[step]:
                await act(Action.RANK, value)
            await act(Action.JUDGE, then=Readout.JUDGE_LATENCY)
            assert (block["winner"], block["is_record"]) == (winners[step], margins[step] > widest)
            widest = max(widest, margins[step])
        await act(Action.MARGIN, then=2)
