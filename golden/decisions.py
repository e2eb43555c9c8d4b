"""How the outputs of all steps become a network's answer."""

import re
from dataclasses import dataclass

import numpy as np

from potentia.golden import fixed
from potentia.golden.errors import InputError
from potentia.golden.types import Array

KINDS = ("last", "mean", "max", "mode", "every")
COUNTED_STEPS = 2**16 - 1
"""The chip counts steps in 16 bits."""


def ranking(outputs: Array, floor: float = -np.inf) -> tuple[Array, Array]:
    """Each row's winner, the lowest among equals, and its margin over the runner-up or `floor`."""
    ranked = np.sort(np.column_stack([np.full(len(outputs), floor), outputs]), axis=1)
    return outputs.argmax(axis=1), ranked[:, -1] - ranked[:, -2]


@dataclass(frozen=True)
class Decision:
    """The `last` step's outputs, a chosen `step`'s, those with the `max` margin, their `mean`,
    the votes for each class (`mode`), or those of `every` step."""

    kind: str = "last"
    step: int = 0
    """Counted from 1."""

    @classmethod
    def parse(cls, text: str) -> "Decision":
        if text.lower() in KINDS:
            return cls(text.lower())
        chosen = re.fullmatch(r"step:([0-9]{1,5})", text.lower())
        if chosen and 1 <= int(chosen[1]) <= COUNTED_STEPS:
            return cls("step", int(chosen[1]))
        raise InputError(
            f"unknown decision {text!r}; choose from {', '.join(KINDS)} and step:N, with N from 1"
        )

    def __str__(self) -> str:
        return f"step:{self.step}" if self.step else self.kind

    @property
    def most_steps(self) -> int | None:
        """The longest sequence that the chip can decide on, if there is one."""
        return {"mean": COUNTED_STEPS, "step": COUNTED_STEPS, "mode": fixed.VALUE_MAX}.get(
            self.kind
        )

    def taught_steps(self, length: int) -> slice:
        """The steps at which a classifier is given its target."""
        step = {"last": length, "step": self.step}.get(self.kind)
        return slice(step - 1, step) if step else slice(length)

    def answers(self, outputs: Array, *, backwards: bool) -> Array:
        """The rows that answer `outputs[step]`, integer or real, met in the direction given."""
        met = outputs[::-1] if backwards else outputs
        whole = np.issubdtype(outputs.dtype, np.integer)
        if self.kind == "every":
            return met
        if self.kind == "mean":
            total = outputs.sum(axis=0, keepdims=True)
            return np.asarray(total // len(outputs) if whole else total / len(outputs))
        if self.kind == "mode":
            return np.bincount(outputs.argmax(axis=1), minlength=outputs.shape[1])[None]
        if self.kind == "max":
            return met[[ranking(met, fixed.VALUE_MIN if whole else -np.inf)[1].argmax()]]
        return outputs[self.taught_steps(len(outputs))].copy()
