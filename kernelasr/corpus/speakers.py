"""Divide utterances so that no speaker is on both sides."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from kernelasr.corpus.utterance import Utterance
from kernelasr.errors import InputError

Split = tuple[list[Utterance], list[Utterance]]  # (train, test)


def folds(utterances: Sequence[Utterance], n: int = 5) -> list[Split]:
    """Cross-validation: with the speakers sorted by name, speaker i is tested in fold i mod n."""
    if n < 2:
        raise InputError(f"cross-validation needs at least 2 folds, not {n}")
    names = _speaker_names(utterances, at_least=n)
    return [_hold_out(utterances, set(names[fold::n])) for fold in range(n)]


def split_by_speaker(utterances: Sequence[Utterance], test_share: float = 0.2) -> Split:
    """Hold out a share of the speakers, evenly spaced by name. Each side gets at least one."""
    if not 0 < test_share < 1:
        raise InputError(f"the share to hold out must be between 0 and 1, not {test_share}")
    names = _speaker_names(utterances, at_least=2)
    n_test = min(max(round(test_share * len(names)), 1), len(names) - 1)
    return _hold_out(utterances, {names[i * len(names) // n_test] for i in range(n_test)})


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


def _hold_out(utterances: Sequence[Utterance], speakers: set[str]) -> Split:
    train = [utterance for utterance in utterances if speaker_of(utterance) not in speakers]
    return train, [utterance for utterance in utterances if speaker_of(utterance) in speakers]
