"""Alignments as files: Praat's TextGrids and NIST's CTM."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from praatio.utilities.textgrid_io import getTextgridAsStr

from kernelasr.atomic import replacing
from kernelasr.corpus.files import as_id
from kernelasr.errors import InputError
from kernelasr.language.text import fold
from kernelasr.recognizer.alignment import Alignment

TIERS = ("words", "phones")
DECIMALS = 4  # of a time: finer than a frame, and never written with an exponent
MAX_NAME_BYTES = 200
HASH_DIGITS = 16
DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)\d)(\..*)?")  # names that Windows keeps


def write_alignments(alignments: Iterable[Alignment], folder: str | Path) -> dict[str, Path]:
    """Write `words.ctm`, `phones.ctm` and a TextGrid for each, and return the TextGrids by ID.

    Files of an earlier run are replaced. TextGrids from anywhere else are never touched.
    """
    folder = Path(folder)
    ordered = sorted(alignments, key=lambda alignment: alignment.id)  # as sclite wants a CTM
    names = file_names([alignment.id for alignment in ordered])
    paths = {id: folder / f"{name}.TextGrid" for id, name in names.items()}
    taken = next((path for path in paths.values() if path.exists()), None)
    if taken and not all((folder / f"{tier}.ctm").exists() for tier in TIERS):
        raise InputError(f"{taken} is not from an earlier alignment: choose another folder")
    for tier in TIERS:
        with replacing(folder / f"{tier}.ctm") as file:
            file.writelines(as_ctm(alignment, tier).encode() for alignment in ordered)
    for alignment in ordered:
        with replacing(paths[alignment.id]) as file:
            file.write(as_textgrid(alignment).encode())
    return paths


def as_textgrid(alignment: Alignment) -> str:
    """Praat's long text form. Times are the recording's, so that the two line up in Praat."""

    def time(seconds: float) -> float:
        return round(alignment.offset + seconds, DECIMALS)

    def entries(tier: str) -> list[tuple[float, float, str]]:
        return [(time(start), time(end), label) for label, start, end in getattr(alignment, tier)]

    tiers = [("IntervalTier", tier, entries(tier)) for tier in TIERS]
    return long_form(time(0), time(alignment.seconds), tiers)


def long_form(start: float, end: float, tiers: Iterable[tuple[str, str, list[Any]]]) -> str:
    """A TextGrid from each tier's class, name and entries. Gaps become intervals with no label."""
    span = {"xmin": start, "xmax": end}
    listed = [{"class": kind, "name": name, "entries": own, **span} for kind, name, own in tiers]
    return getTextgridAsStr({"tiers": listed, **span}, "long_textgrid", includeBlankSpaces=True)


def as_ctm(alignment: Alignment, tier: str = "words") -> str:
    """`ID CHANNEL START DURATION LABEL`, with times from the start of the utterance."""
    return "".join(
        f"{as_id(alignment.id)} 1 {start:.2f} {end - start:.2f} {label}\n"
        for label, start, end in getattr(alignment, tier)
    )


def file_names(ids: Sequence[str]) -> dict[str, str]:
    """For each ID a name of its own, which is a plain file on any system.

    An ID that is no such name, or differs from another only in case, is cleaned and gains `~` and
    its hash. Since cleaning removes every `~`, it cannot then take the name of another.
    """
    if twice := [id for id, count in Counter(ids).items() if count > 1]:
        raise InputError(f"two utterances have the ID {twice[0]!r}")
    uses = Counter(map(fold, ids))
    names = {}
    for id in ids:
        name = re.sub(r"[^\w.-]|^[.-]", "_", id).encode()[:MAX_NAME_BYTES].decode(errors="ignore")
        if DEVICE.fullmatch(fold(name)) or not name:
            name = f"_{name}"
        if name != id or uses[fold(id)] > 1:
            digest = hashlib.sha256(id.encode(errors="backslashreplace")).hexdigest()
            name = f"{name}~{digest[:HASH_DIGITS]}"
        names[id] = name
    return names
