"""The blocks that follow instructions and move values about."""

from typing import Any

import cocotb
import numpy as np
from numpy.testing import assert_array_equal

from potentia.golden import integer_rules
from potentia.hw import isa, pipeline, timing
from potentia.hw.assembler import packed
from potentia.hw.isa import ArrayOp, Bank, IssueOp
from potentia.sim.benches.block import Block, signed
from potentia.sim.blocks import CONFIG


@cocotb.test()
async def source_ring(dut: Any) -> None:
    """Samples and results compete for the write port, across the ring's wrap."""
    block = await Block(dut, "ring").start()
    channels, stride, frame = 5, 300, 0
    await block.load({Bank.SETTINGS: [channels - 1, stride]})
    for step in range(60):
        await block.cycle(step=1)
        await block.cycle(step=0, frame=(frame := frame + stride))
        codes, results = list(block.numbers(8, channels)), block.numbers(16, 200)
        results[:4] = np.array([16319, 16320, -16320, -16321]) + step - 30  # the two limits
        expected = {frame + stride + channel: code for channel, code in enumerate(codes)}
        for offset, result in enumerate(results):
            store, offer = offset < 4 or block.flags(1)[0], block.flags(1)[0]
            sample = (codes[0] & 0xFF if codes else 99) | step % 2 << 8
            await block.cycle(
                store=store,
                store_address=frame + offset,
                result=result,
                samples_valid=offer,
                samples_payload=sample,
            )
            if store:
                expected[frame + offset] = integer_rules.source_code(result)
            if offer and block["samples_ready"]:
                codes.pop(0)
        await block.idle(2, store=0, samples_valid=0)
        assert (codes, block["has_input"], block["input_is_last"]) == ([], 1, step % 2)
        (read,) = await block.play({"address": list(expected)}, ["source"], 1)
        assert_array_equal(signed(read, 8), list(expected.values()))


@cocotb.test()
async def sequencer(dut: Any) -> None:
    """A loop waits at its ENTER for a random time, and is exact from there on."""
    block = await Block(dut, "sequencer").start()
    program: list[dict[str, Any]] = [
        {
            "op": ArrayOp.ENTER,
            "argument": {"enter": {"weights": 40, "takes_input": 1, "reports": 1}},
        },
        {"op": ArrayOp.SELECT, "launch": 1, "argument": {"select": {"routine": 9, "rows": 70}}},
        {"op": ArrayOp.MULTIPLY, "argument": {"multiply": {"source": 7}}},
        {"extra": 1},
        {"op": ArrayOp.MULTIPLY, "extra": 2, "argument": {"multiply": {"source": 20, "latch": 1}}},
        {"op": ArrayOp.JUMP, "argument": {"jump": {"target": 0}}},
    ]
    await block.load(packed(Bank.ARRAY_PROGRAM, isa.array_instruction(CONFIG), program))
    await block.reset()
    ports = ["step", "launch", "multiply", "latch", "column", "source"]
    for frame in range(0, 1000, 100):
        for waits_for_room in block.flags(5 + int(block.random.integers(600))):
            await block.cycle(
                has_input=waits_for_room, has_room=not waits_for_room, next_frame=frame
            )
            assert not block["step"] and not block["multiply"]
        seen = await block.play({"has_input": [1], "has_room": [1] * 12}, ports, 0)
        step, launch, multiply, latch = (np.flatnonzero(each).tolist() for each in seen[:4])
        assert (step, launch, multiply, latch) == ([1], [3], [4, 7, 8, 9], [9])
        assert_array_equal(seen[4][multiply], [40, 41, 42, 43])
        assert_array_equal(seen[5][multiply], frame + np.array([7, 20, 21, 22]))
        assert (block["routine"], block["rows"]) == (9, 70)


@cocotb.test()
async def neuron_pipeline(dut: Any) -> None:
    """Sums go into the banks, and come back out through all three ports at the earliest cycle."""
    block = await Block(dut, "pipeline").start()
    size, address = timing.WRITES["operand"], 250
    run = {"extra": size - 1}
    issue = [{"op": IssueOp.STOP}, {"op": IssueOp.SUMMED, "one_row": 1, **run}]
    issue += [{"op": IssueOp.NEURON, "operand": address, **run}, {"op": IssueOp.STOP}]
    mix = [{}, {}, {"gate": address, "base": address, "gated": 1, "based": 1, "blend": 1}, {}]
    store = [{}, {"address": address, "stores": {"operand": 1, "gate": 1, "base": 1}}]
    store += [{"address": 1000, "stores": {"source": 1}}, {}]
    gains = block.numbers(10, size).tolist()
    rows = [{"shift": 7}, *({"gain": gain, "bias": 5, "shift": 8} for gain in gains)]
    await block.load(
        packed(Bank.ISSUE_PROGRAM, isa.issue_instruction(CONFIG), issue)
        | packed(Bank.MIX_PROGRAM, isa.mix_instruction(CONFIG), mix)
        | packed(Bank.STORE_PROGRAM, isa.store_instruction(CONFIG), store)
        | packed(Bank.ROWS, isa.Row, rows)
    )
    await block.reset()
    for frame in (0, 17, 900):
        await block.idle(5 + int(block.random.integers(30)))
        totals, lead = block.numbers(16, size), timing.FIRST_ISSUE - 1
        inputs = {"launch": [1], "routine": [1], "frame": [frame]}
        late_totals = np.pad(totals, (lead + timing.READS_TOTAL, size))
        result, where = await block.play(
            inputs | {"total": late_totals},
            ["result", "source_address"],
            lead + pipeline.HAS_RESULT,
        )
        expected = [
            integer_rules.mix(
                integer_rules.net_input(0, 5, gain, total, 8, False), total, total, True, 0
            )
            for gain, total in zip(gains, totals, strict=True)
        ]
        assert_array_equal(signed(result[: 2 * size]), [*totals, *expected])
        assert_array_equal(where[size : 2 * size], (1000 + frame + np.arange(size)) % 1024)
