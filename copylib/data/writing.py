"""Writes that either happen whole, and survive a power cut, or do not happen."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO


@contextmanager
def whole_file(path: Path, *, private: bool) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete. Only its owner can read a private one."""
    part = path.parent / f".part-{uuid.uuid4().hex}"
    try:
        with open(part, "xb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        rename(part, path)
    finally:
        part.unlink(missing_ok=True)


def rename(old: Path, new: Path) -> None:
    """Rename within a folder, and wait until the disk knows."""
    old.replace(new)
    if os.name == "posix":
        folder = os.open(new.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
