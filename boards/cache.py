"""Slow products, kept in the user's cache under a hash of everything that went into them."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import filelock
import platformdirs

from potentia.golden.errors import about_file


def cache_root() -> Path:
    root = os.environ.get("POTENTIA_CACHE") or platformdirs.user_cache_dir("potentia")
    with about_file(root):
        Path(root).mkdir(parents=True, exist_ok=True)
    return Path(root).resolve()


def cached(kind: str, ingredients: Iterable[object], make: Callable[[Path], None]) -> Path:
    """The folder that `make` fills. It appears whole or not at all, and is made only once."""
    digest = hashlib.sha256(repr(list(ingredients)).encode()).hexdigest()[:20]
    folder = cache_root() / f"{kind}-{digest}"
    with filelock.FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            with tempfile.TemporaryDirectory(prefix="unfinished-", dir=folder.parent) as scratch:
                draft = Path(scratch, kind)
                draft.mkdir()
                make(draft)
                draft.rename(folder)
    return folder
