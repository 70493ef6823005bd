"""A run's output folder, which only one run may use at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from kernelasr.errors import InputError


@contextmanager
def claimed(folder: str | Path) -> Iterator[None]:
    """Make the folder and lock it. The system frees the lock if the run is killed."""
    folder = Path(folder)
    if folder.is_file():
        raise InputError(f"{folder} is a file, and the results need a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"another run is using {folder}: wait, or choose another --out") from None
    with lock:
        yield
