"""The failures that Potentia reports as one message, each with its exit status."""

import contextlib
from collections.abc import Iterator
from os import PathLike


class PotentiaError(Exception):
    """A failure whose message is meant for the user."""

    exit_status = 1


class InputError(PotentiaError, ValueError):
    """A file, an option or a network that cannot be used."""

    exit_status = 2


class ToolError(PotentiaError):
    """An external program is missing, or it failed."""


class BoardError(PotentiaError):
    """The board did not answer, or its answer cannot be trusted."""


@contextlib.contextmanager
def about_file(path: str | PathLike[str]) -> Iterator[None]:
    """Name `path` in whatever goes wrong with it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
