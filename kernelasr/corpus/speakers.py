"""Divide utterances so that no speaker, or failing that no sentence, is on both sides."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from kernelasr.corpus.utterance import Utterance
from kernelasr.errors import InputError
from kernelasr.language.lexicon import Lexicon
from kernelasr.language.text import fold

Split = tuple[list[Utterance], list[Utterance]]  # (train, test)

TEST_SHARE = 0.2
LEAST_SPEAKERS = 5  # with fewer, `hold_out` tests on other sentences instead


def folds(utterances: Sequence[Utterance], n: int = 5) -> list[Split]:
    """Cross-validation: with the speakers sorted by name, speaker i is tested in fold i mod n."""
    if n < 2:
        raise InputError(f"cross-validation needs at least 2 folds, not {n}")
    names = _speaker_names(utterances, at_least=n)
    return [_tested_on(utterances, set(names[first::n])) for first in range(n)]


def split_by_speaker(utterances: Sequence[Utterance], test_share: float = TEST_SHARE) -> Split:
    """Hold out a share of the speakers, evenly spaced by name. Each side gets at least one."""
    if not 0 < test_share < 1:
        raise InputError(f"the share to hold out must be between 0 and 1, not {test_share}")
    names = _speaker_names(utterances, at_least=2)
    n_test = min(max(round(test_share * len(names)), 1), len(names) - 1)
    return _tested_on(utterances, {names[i * len(names) // n_test] for i in range(n_test)})


def holds_out_speakers(utterances: Sequence[Utterance]) -> bool:
    return len({utterance.speaker for utterance in utterances} - {None}) >= LEAST_SPEAKERS


def hold_out(utterances: Sequence[Utterance]) -> Split:
    """Training utterances in random order, and test ones from other speakers or other sentences.

    Chance comes from the IDs, so corpora that share them, such as two scripts of one language or
    translations of one text, are divided alike.
    """
    ordered = sorted(utterances, key=lambda utterance: _chance(f"order {utterance.id}"))
    if holds_out_speakers(ordered):
        return split_by_speaker(ordered)
    readings = defaultdict(list)
    for utterance in ordered:
        readings[tuple(map(fold, Lexicon({}).split(utterance.text or "")))].append(utterance.id)
    tested = {id for ids in readings.values() if _chance(ids[0]) < TEST_SHARE for id in ids}
    return [u for u in ordered if u.id not in tested], [u for u in ordered if u.id in tested]


def without_speakers(utterances: Iterable[Utterance]) -> list[Utterance]:
    """Copies that each stand alone."""
    return [replace(utterance, speaker=None) for utterance in utterances]


def speaker_of(utterance: Utterance) -> str:
    """The speaker's name. An utterance without one counts as a speaker of its own."""
    return utterance.speaker or f"utterance {utterance.id}"


def _speaker_names(utterances: Sequence[Utterance], at_least: int) -> list[str]:
    names = sorted(set(map(speaker_of, utterances)))
    if len(names) < at_least:
        raise InputError(f"this split needs {at_least} speakers, and the corpus has {len(names)}")
    return names


def _tested_on(utterances: Sequence[Utterance], speakers: set[str]) -> Split:
    train = [utterance for utterance in utterances if speaker_of(utterance) not in speakers]
    return train, [utterance for utterance in utterances if speaker_of(utterance) in speakers]


def _chance(name: str) -> float:
    """A number from 0 to 1 that depends on nothing but the name."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:4]) / 2**32
