"""Set test speech aside, and take equal amounts of the rest from every language."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence

from kernelasr.corpus.speakers import Split, split_by_speaker
from kernelasr.corpus.utterance import Utterance
from kernelasr.language.lexicon import Lexicon
from kernelasr.language.text import fold

TEST_SHARE = 0.2
LEAST_SPEAKERS = 5  # with fewer, sentences are held out instead


def holds_out_speakers(utterances: Sequence[Utterance]) -> bool:
    return len({utterance.speaker for utterance in utterances} - {None}) >= LEAST_SPEAKERS


def hold_out(utterances: Sequence[Utterance]) -> Split:
    """Training utterances in random order, and test ones from other speakers or other sentences.

    Chance comes from the IDs, so corpora that share them, such as two scripts of one language or
    translations of one text, are divided alike.
    """
    ordered = sorted(utterances, key=lambda utterance: _chance(f"order {utterance.id}"))
    if holds_out_speakers(ordered):
        return split_by_speaker(ordered, TEST_SHARE)
    readings = defaultdict(list)
    for utterance in ordered:
        readings[tuple(map(fold, Lexicon({}).split(utterance.text or "")))].append(utterance.id)
    tested = {id for ids in readings.values() if _chance(ids[0]) < TEST_SHARE for id in ids}
    return [u for u in ordered if u.id not in tested], [u for u in ordered if u.id in tested]


def first_seconds(
    utterances: Sequence[Utterance], seconds: Mapping[str, float], wanted: float
) -> list[Utterance]:
    """Utterances in turn, less any that would take the total past `wanted` seconds."""
    taken, total = [], 0.0
    for utterance in utterances:
        if total + seconds[utterance.id] <= wanted:
            taken.append(utterance)
            total += seconds[utterance.id]
    return taken


def _chance(name: str) -> float:
    """A number from 0 to 1 that depends on nothing but the name."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:4]) / 2**32
