"""Whether a program fits a core."""

from dataclasses import dataclass

from potentia.golden.errors import InputError


@dataclass(frozen=True)
class Need:
    resource: str
    needed: int
    available: int

    @property
    def met(self) -> bool:
        return self.needed <= self.available


class DoesNotFitError(InputError):
    def __init__(self, needs: list[Need]) -> None:
        self.needs = needs
        lacking = "; ".join(
            f"it needs {need.needed:,} {need.resource} and the board has {need.available:,}"
            for need in needs
            if not need.met
        )
        super().__init__(f"the model does not fit: {lacking}")


def require(needs: list[Need]) -> None:
    if not all(need.met for need in needs):
        raise DoesNotFitError(needs)
