"""The host's end of the UART wires: bytes to a level for each clock cycle, and back."""

import numpy as np

from potentia.golden.types import Array


class Line:
    """Each bit lasts `bit_cycles`, which need not be whole."""

    def __init__(self, bit_cycles: float) -> None:
        self._bit_cycles = bit_cycles
        self._outgoing = np.zeros(0, np.uint8)
        self._incoming = np.zeros(0, np.uint8)

    @property
    def backlog(self) -> int:
        """The cycles that it will take to send what is queued."""
        return len(self._outgoing)

    def queue(self, content: bytes) -> None:
        bits = np.unpackbits(np.frombuffer(content, np.uint8)[:, None], axis=1, bitorder="little")
        framed = np.pad(bits, ((0, 0), (1, 1)), constant_values=(0, 1)).ravel()
        edges = np.rint(np.arange(len(framed) + 1) * self._bit_cycles).astype(int)
        self._outgoing = np.concatenate([self._outgoing, np.repeat(framed, np.diff(edges))])

    def drive(self, cycles: int) -> Array:
        levels, self._outgoing = self._outgoing[:cycles], self._outgoing[cycles:]
        return np.pad(levels, (0, cycles - len(levels)), constant_values=1)

    def listen(self, levels: Array) -> bytes:
        levels = np.concatenate([self._incoming, levels])
        middles = ((np.arange(10) + 0.5) * self._bit_cycles).astype(int)
        wire, starts = levels.tobytes(), []
        start = wire.find(0)
        while 0 <= start < len(wire) - middles[-1]:
            starts.append(start)
            start = wire.find(0, start + middles[-1])
        self._incoming = levels[start:] if start >= 0 else levels[:0]
        bits = levels[np.array(starts, int)[:, None] + middles[1:-1]]
        return np.packbits(bits, axis=1, bitorder="little").tobytes()
