"""From a TextGrid's phones to syllables, each with its pattern and its three parts."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from kernelasr.errors import InputError
from kernelasr.language.syllables import syllabify, syllable_parts, syllable_pattern
from kernelasr.studies.syllables.notation import is_pause, readable
from kernelasr.studies.syllables.textgrid import Interval, TextGrid, Tier

PARTS = ("onset", "nucleus", "coda")
PAUSE_SECONDS = 0.02  # a shorter gap between two phones is a slip of the mouse
# The names that people, WebMAUS and the Montreal Forced Aligner give their tiers.
USUAL_NAMES = {
    "phone": re.compile(r"(.*[\W_])?(phon(e|eme)?s?|segments?)|mau", re.IGNORECASE),
    "word": re.compile(r"(.*[\W_])?words?\W*|ort(-mau)?", re.IGNORECASE),
}


@dataclass(frozen=True)
class TierChoice:
    """Which tiers to read. Those of phones and words are otherwise found by their usual names."""

    phones: str | None = None
    words: str | None = None
    syllables: str | None = None  # if named, its boundaries are taken as they are
    across_words: bool = False  # let a word's last consonant start the next word's first syllable


@dataclass(frozen=True)
class Syllable:
    phones: tuple[str, ...]
    pattern: str
    bounds: tuple[float, ...]  # its start, the nucleus's start and end, its end

    @property
    def start(self) -> float:
        return self.bounds[0]

    @property
    def end(self) -> float:
        return self.bounds[-1]

    def earlier(self, seconds: float) -> "Syllable":
        return replace(self, bounds=tuple(time - seconds for time in self.bounds))


def find_syllables(grid: TextGrid, choice: TierChoice | None = None) -> list[Syllable]:
    """Syllables by sonority and maximal onset. None reaches over a pause."""
    choice = choice or TierChoice()
    tier = _tier(grid, "phone", choice.phones)
    if tier is None:
        raise InputError(f"no tier of phones among {_names(grid)}: name one with --phone-tier")
    phones = [phone for phone in tier.intervals if not is_pause(phone.label)]
    sounds = readable([phone.label for phone in phones])
    if choice.syllables:
        outer = _tier(grid, "syllable", choice.syllables)
    else:
        outer = None if choice.across_words else _tier(grid, "word", choice.words)
    syllables = []
    for stretch in _stretches(phones, outer, within_only=bool(choice.syllables)):
        whole, first = [sounds[index] for index in stretch], stretch[0]
        for own in [tuple(whole)] if choice.syllables else syllabify(whole, strict=True):
            syllables.append(_syllable(phones[first : first + len(own)], own))
            first += len(own)
    return syllables


def with_syllables(grid: TextGrid, syllables: Sequence[Syllable]) -> TextGrid:
    """A copy with tiers for the syllables, their patterns and their parts."""
    parts = [
        Interval(start, end, name)
        for syllable in syllables
        for start, end, name in zip(syllable.bounds, syllable.bounds[1:], PARTS, strict=False)
        if end > start
    ]
    return (
        grid.with_tier(
            "syllables", [Interval(s.start, s.end, " ".join(s.phones)) for s in syllables]
        )
        .with_tier("patterns", [Interval(s.start, s.end, s.pattern) for s in syllables])
        .with_tier("parts", parts)
    )


def _syllable(phones: Sequence[Interval], sounds: Sequence[str]) -> Syllable:
    onset, nucleus, _ = map(len, syllable_parts(sounds))
    edges = [phones[0].start, *(phone.end for phone in phones)]
    bounds = edges[0], edges[onset], edges[onset + nucleus], edges[-1]
    return Syllable(tuple(phone.label for phone in phones), syllable_pattern(sounds), bounds)


def _stretches(
    phones: Sequence[Interval], outer: Tier | None, *, within_only: bool
) -> Iterator[list[int]]:
    """Runs of phones with no pause among them, whose middles lie in one interval of `outer`."""
    spans = [span for span in outer.intervals if not is_pause(span.label)] if outer else []
    edges = [time for span in spans for time in span[:2]]
    places, n_pauses = [], 0
    for index, phone in enumerate(phones):
        n_pauses += index > 0 and phone.start - phones[index - 1].end >= PAUSE_SECONDS
        places.append((bisect_right(edges, (phone.start + phone.end) / 2), n_pauses))
    for (n_edges, _), run in groupby(range(len(phones)), places.__getitem__):
        if n_edges % 2 or not within_only:
            yield list(run)


def _tier(grid: TextGrid, role: str, name: str | None) -> Tier | None:
    tiers = [tier for tier in grid.tiers if not tier.has_points]
    if name is None:
        found = [tier for tier in tiers if USUAL_NAMES[role].fullmatch(tier.name.strip())]
    else:
        found = [tier for tier in tiers if tier.name == name] or [
            tier for tier in tiers if tier.name.strip().casefold() == name.casefold()
        ]
        if not found:
            raise InputError(f"no interval tier {name!r} among {_names(grid)}: fix --{role}-tier")
    if len(found) > 1:
        names = ", ".join(repr(tier.name) for tier in found)
        cure = "rename one" if name else f"choose with --{role}-tier"
        raise InputError(f"several tiers may hold the {role}s ({names}): {cure}")
    return next(iter(found), None)


def _names(grid: TextGrid) -> str:
    return ", ".join(repr(tier.name) for tier in grid.tiers if not tier.has_points) or "none"
