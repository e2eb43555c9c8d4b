"""Progress on standard error: bars on a terminal, and a line per task elsewhere."""

import sys
import threading
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


class ProgressDisplay:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bars: Progress | None = None
        self._tasks: dict[str, TaskID | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._bars:
            self._bars.stop()
        self._bars = None

    def __call__(self, task: str, done: int, total: int | None) -> None:
        with self._lock:
            if task not in self._tasks:
                self._tasks[task] = self._add(task, total)
            if self._bars and (bar := self._tasks[task]) is not None:
                self._bars.update(bar, completed=done, total=total)

    def _add(self, task: str, total: int | None) -> "TaskID | None":
        if not sys.stderr.isatty():
            print(f"{task} ...", file=sys.stderr, flush=True)
            return None
        if not self._bars:
            from rich import console, progress

            self._bars = progress.Progress(
                progress.BarColumn(20),
                progress.TimeElapsedColumn(),
                "{task.description}",
                console=console.Console(stderr=True),
                redirect_stdout=False,
            )
            self._bars.start()
        return self._bars.add_task(task, total=total)
