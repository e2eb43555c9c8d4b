"""Writing a file so that a failure leaves the previous one intact."""

import os
import uuid
from pathlib import Path

from potentia.golden.errors import about_file
from potentia.golden.types import FilePath


def replace_file(path: FilePath, content: bytes) -> Path:
    target = Path(path)
    with about_file(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.parent / f".{uuid.uuid4().hex}.part"
        try:
            draft.write_bytes(content)
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    return target
