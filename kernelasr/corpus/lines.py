"""Text files that give one value for each ID, a line at a time."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from kernelasr.corpus.faults import Fault
from kernelasr.errors import InputError

COMMENT_MARKS = (";;", "# ")


class Entry(NamedTuple):
    id: str
    value: str
    source: str  # FILE:LINE


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8")
    return text


def numbered_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is not blank or a comment, stripped, after its FILE:LINE."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        # Joining files leaves their byte-order marks at the starts of lines.
        if (line := line.lstrip("\ufeff").strip()) and not line.startswith(COMMENT_MARKS):
            yield f"{path}:{number}", line


def id_first(line: str) -> tuple[str, str]:
    """Split Kaldi's `ID VALUE`."""
    key, *value = line.split(maxsplit=1)
    return key, "".join(value)


def read_entries(
    path: Path, faults: list[Fault], split: Callable[[str], tuple[str, str]] = id_first
) -> dict[str, Entry]:
    """The entries of a file by ID. `split` raises InputError for a line that it cannot read."""
    entries = []
    try:
        for source, line in numbered_lines(path):
            try:
                entries.append(Entry(*split(line), source))
            except InputError as error:
                faults.append(Fault(source, None, str(error)))
    except InputError as error:
        faults.append(Fault.from_error(error, path))
    return by_id(entries, faults)


def by_id(entries: Iterable[Entry], faults: list[Fault]) -> dict[str, Entry]:
    """Index entries. An ID that comes again is a fault."""
    found: dict[str, Entry] = {}
    for entry in entries:
        first = found.setdefault(entry.id, entry)
        if first is not entry:
            faults.append(Fault(entry.source, entry.id, f"duplicate ID, first at {first.source}"))
    return found


def parse_seconds(text: str) -> float:
    """A time, with a decimal point or a decimal comma."""
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise InputError(f"{text!r} is not a time in seconds")
    return seconds


def parse_span(start: str, end: str) -> tuple[float, float | None]:
    """A start and an end. An end that is blank or -1 is the end of the file."""
    first = parse_seconds(start or "0")
    last = None if re.fullmatch(r"(-1([.,]0*)?)?", end) else parse_seconds(end)
    if last is not None and last < first:
        raise InputError(f"it ends at {end} s, before its start at {start} s")
    return first, last
