"""Type names that the whole package shares."""

from collections.abc import Callable
from os import PathLike
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
FilePath = str | PathLike[str]
Progress = Callable[[str, int, int | None], None]
"""Called with a task's name, the work done, and the total where it is known."""


def no_progress(task: str, done: int, total: int | None) -> None:
    """Report nothing."""
