"""Where commands write. Importing this loads no library."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kernelasr.cli import console
from kernelasr.errors import InputError


def check_writable(out: Path, inputs: list[Path | None]) -> None:
    """Find out now, and not after the work, that a file cannot be written."""
    if out.is_dir():
        raise InputError(f"{out} is a folder: name the file, such as {out / 'model.kasr'}")
    if out.exists() and not out.is_file():
        raise InputError(f"{out} is not an ordinary file")
    if out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is one of the inputs, and would be overwritten")
    try:
        tempfile.TemporaryFile(dir=next(each for each in out.parents if each.exists())).close()
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None


@contextmanager
def running(
    label: str,
    out: Path,
    jobs: int | None,
    scheduler: str | None = None,
    scratch: Path | None = None,
) -> Iterator[Callable[[str], None]]:
    """Lock the folder, start the workers, and give a callback for the stages."""
    from kernelasr.experiments.folder import claimed
    from kernelasr.parallel import workers

    pool = workers(jobs, scheduler=scheduler, scratch=scratch)
    with claimed(out), pool, console.stages(label) as begin:
        yield begin
    console.say(f"The report is {out / 'report.html'}")
