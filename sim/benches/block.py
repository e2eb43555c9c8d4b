"""Driving one block of `potentia.sim.blocks` a cycle at a time."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, Timer

from potentia.golden.types import Array
from potentia.hw.isa import Load

PERIOD_NS = 10


def signed(words: Any, bits: int = 16) -> Array:
    return (np.asarray(words) + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)  # type: ignore[no-any-return]


class Block:
    def __init__(self, dut: Any, name: str) -> None:
        self._dut, self._name = dut, name
        self.random = np.random.default_rng(0)

    async def start(self) -> Self:
        Clock(self._dut.clk, PERIOD_NS, "ns", impl="gpi").start()
        await self.reset()
        return self

    async def reset(self) -> None:
        self._dut.rst.value = 1
        await self.idle(3)
        self._dut.rst.value = 0

    def __getitem__(self, port: str) -> int:
        return int(self._dut[f"{self._name}_{port}"].value)

    async def cycle(self, **inputs: Any) -> None:
        """Begin the next cycle with these inputs changed. Outputs then show that same cycle."""
        await FallingEdge(self._dut.clk)
        for port, value in inputs.items():
            handle = self._dut[f"{self._name}_{port}"]
            handle.value = int(value) % 2 ** len(handle)
        await Timer(1, "ns")

    async def idle(self, cycles: int, **inputs: Any) -> None:
        for _ in range(cycles):
            await self.cycle(**inputs)

    async def play(
        self, inputs: Mapping[str, Any], outputs: Sequence[str], latency: int
    ) -> list[Array]:
        """Give each port one value per cycle, and collect `outputs` from `latency` cycles on."""
        cycles, seen = max(map(len, inputs.values())), []
        for cycle in range(cycles + latency):
            await self.cycle(
                **{port: each[cycle] if cycle < len(each) else 0 for port, each in inputs.items()}
            )
            seen.append([self[port] for port in outputs])
        return [np.array(port) for port in zip(*seen[latency:], strict=True)]

    async def load(self, image: Mapping[int, Any]) -> None:
        for bank, words in image.items():
            for index, word in enumerate(words):
                await self.cycle(load=Load.const({"valid": 1, "bank": bank}).as_bits())
                await self.cycle(
                    load=Load.const({"index": index, "word": int(word) % 2**16}).as_bits()
                )
        await self.cycle(load=0)

    def numbers(self, bits: int, count: int) -> Array:
        """Signed values of every magnitude, with the two extremes often among them."""
        values = self.random.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), count)
        values >>= self.random.integers(0, bits, count) * self.flags(count)
        extremes = self.random.choice([-(2 ** (bits - 1)), 2 ** (bits - 1) - 1], count)
        return np.where(self.random.random(count) < 0.1, extremes, values)

    def flags(self, count: int) -> Array:
        return self.random.integers(0, 2, count)
