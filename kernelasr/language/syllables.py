"""Syllables by sonority and maximal onset, from ARPAbet, IPA or Latin and Cyrillic letters."""

import unicodedata
from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from kernelasr.language import english

Phones = tuple[str, ...]


class Sonority(IntEnum):
    OBSTRUENT = 0
    NASAL = 1
    LIQUID = 2
    GLIDE = 3
    VOWEL = 4


_SONORITY = {
    character: sonority
    for sonority, characters in {
        Sonority.NASAL: "mnŋɲɳɴɱмнњң",
        Sonority.LIQUID: "lrɫɭʎʟɹɻɾɽʀʁłлрљ",
        Sonority.GLIDE: "jwɥɰʋйўј",
        Sonority.VOWEL: "aeiouyæøœıɐɑɒɔɘəɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏᵻаеиоуыэюяієәөүұ",
    }.items()
    for character in characters
}
_SIBILANTS = frozenset("sʃсш")  # these may come before a stop, against the rise in sonority
_STOPS = frozenset("ptkcqптк")
_SILENT_LETTERS = frozenset("ьъ")
_SYLLABIC, _NOT_SYLLABIC = "\u0329", "\u032f"

# The clusters that can start an English syllable. Any one consonant but NG can too.
_ENGLISH_CLUSTERS = frozenset(
    (*first.split(), last)
    for last, firsts in {
        "R": "P, B, T, D, K, G, F, TH, SH, S P, S T, S K",
        "L": "P, B, K, G, F, S, S P, S K",
        "W": "T, D, K, G, S, TH, HH, S K",
        "Y": "P, B, K, G, F, V, M, HH, S P, S K",
        **dict.fromkeys(["P", "T", "K", "M", "N", "F"], "S"),
    }.items()
    for first in firsts.split(",")
)


class Parts(NamedTuple):
    onset: Phones
    nucleus: Phones
    coda: Phones


class _Sound(NamedTuple):
    """One phone, or the letters that spell one sound, such as TH or OU."""

    phones: Phones
    name: str  # an ARPAbet phone, or one plain lower-case character
    sonority: Sonority


def syllabify(phones: Sequence[str], *, strict: bool = False) -> list[Phones]:
    """One word's syllables. Each takes the longest onset it can; with no vowel there is one.

    With `strict`, sonority must rise even after an S, as in Italian and Spanish: pas-ta.
    """
    sounds = _sounds(phones)
    starts = [0]
    for previous, nucleus in pairwise(_nuclei(sounds)):
        places = range(previous + 1, nucleus + 1)
        starts.append(next(i for i in places if _is_onset(sounds[i:nucleus], strict)))
    return [_phones(sounds[i:j]) for i, j in pairwise([*starts, len(sounds)]) if i < j]


def syllable_parts(syllable: Sequence[str]) -> Parts:
    """What comes before the vowel, the vowel, and what follows. With no vowel all is onset."""
    sounds = _sounds(syllable)
    nuclei = _nuclei(sounds)
    start, end = (nuclei[0], nuclei[-1] + 1) if nuclei else (len(sounds), len(sounds))
    return Parts(_phones(sounds[:start]), _phones(sounds[start:end]), _phones(sounds[end:]))


def syllable_pattern(syllable: Sequence[str]) -> str:
    """A C or V for each sound: S IH K S gives CVCC."""
    return "".join("V" if sound.sonority == Sonority.VOWEL else "C" for sound in _sounds(syllable))


def _phones(sounds: Sequence[_Sound]) -> Phones:
    return tuple(phone for sound in sounds for phone in sound.phones)


def _nuclei(sounds: Sequence[_Sound]) -> list[int]:
    return [i for i, sound in enumerate(sounds) if sound.sonority == Sonority.VOWEL]


def _is_onset(sounds: Sequence[_Sound], strict: bool) -> bool:
    names = tuple(sound.name for sound in sounds)
    if len(names) <= 1:
        return names not in {("NG",), ("ŋ",)}
    if names[0] in english.CONSONANTS:
        return names in _ENGLISH_CLUSTERS
    if not strict and names[0] in _SIBILANTS and names[1] in _STOPS:
        sounds = sounds[1:]
    # Neighbours on the scale, as in "kn" or "ml", seldom start a syllable inside a word.
    # A glide can follow any other consonant.
    return all(
        after.sonority - before.sonority > (after.sonority != Sonority.GLIDE)
        for before, after in pairwise(sounds)
    )


def _sounds(phones: Sequence[str]) -> list[_Sound]:
    names = [english.arpabet(phone) or "" for phone in phones]
    if all(names) and english.VOWELS.intersection(names):
        return [
            _Sound((phone,), name, Sonority.VOWEL if name in english.VOWELS else Sonority.OBSTRUENT)
            for phone, name in zip(phones, names, strict=True)
        ]
    sounds: list[_Sound] = []
    alone = [_sound(phone) for phone in phones]
    for i, sound in enumerate(alone):
        is_letter = sound.phones[0].startswith("<")
        before_vowel = i + 1 < len(alone) and alone[i + 1].sonority == Sonority.VOWEL
        if is_letter and sound.name == "y" and before_vowel:
            sound = sound._replace(sonority=Sonority.GLIDE)
        if sounds and (not sound.name or (is_letter and _is_digraph(sounds[-1], sound))):
            sounds[-1] = sounds[-1]._replace(phones=sounds[-1].phones + sound.phones)
        else:
            sounds.append(sound)
    return sounds


def _sound(phone: str) -> _Sound:
    """An IPA phone or a letter. A mark with no sound of its own gets no name."""
    composed = unicodedata.normalize("NFC", phone.lower())
    letters = [c for c in composed if unicodedata.category(c) in ("Ll", "Lo")]
    if not letters or letters[0] in _SILENT_LETTERS:
        return _Sound((phone,), "", Sonority.OBSTRUENT)
    name = _base(letters[0])
    sonority = max(_SONORITY.get(_base(c), Sonority.OBSTRUENT) for c in letters)
    if _SYLLABIC in phone:
        sonority = Sonority.VOWEL
    elif _NOT_SYLLABIC in phone and len(letters) == 1:
        sonority = Sonority.GLIDE
    return _Sound((phone,), name, sonority)


def _base(letter: str) -> str:
    """The letter without its accents, unless they change its class, as in Cyrillic short i."""
    return letter if letter in _SONORITY else unicodedata.normalize("NFD", letter)[0]


def _is_digraph(first: _Sound, second: _Sound) -> bool:
    """Latin vowels in a row make one nucleus, and H joins the consonant that it changes."""
    if first.sonority == second.sonority == Sonority.VOWEL:
        return second.name.isascii()
    return second.name == "h" and first.name in set("cgkpstwz")
