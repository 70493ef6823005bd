"""Pronunciations for a corpus in any language that eSpeak NG reads."""

import re
from collections.abc import Iterable
from itertools import groupby

from kernelasr.corpus.espeak import Phrase, speak
from kernelasr.corpus.utterance import Utterance
from kernelasr.language.lexicon import Lexicon, Pronunciation, spell
from kernelasr.language.syllables import syllable_pattern

FASTEST_WORDS_PER_MINUTE = 449  # the sound is thrown away
LONG = "ː"
_NOT_A_SOUND = re.compile(r'\([a-z-]+\)|[ˈˌ"^-]')  # changes of language, stress and the like


def espeak_lexicon(utterances: Iterable[Utterance], voice: str) -> Lexicon:
    """Each word of the transcripts in IPA, as a voice such as `it` or `en-us` says it alone."""
    words = Lexicon.for_transcripts((u.text or "" for u in utterances), built_in=False).words
    # A word in capitals might be read letter by letter.
    phrases = [Phrase(word.lower(), FASTEST_WORDS_PER_MINUTE) for word in words]
    spoken = speak(voice, phrases, separator=" ")
    return Lexicon(
        {
            word: (_phones(said.ipa) or spell(word),)
            for word, said in zip(words, spoken, strict=True)
        }
    )


def _phones(ipa: str) -> Pronunciation:
    """A double consonant, which eSpeak NG writes in several ways, becomes one long phone."""
    phones: list[str] = []
    for phone, run in groupby(_NOT_A_SOUND.sub("", ipa).replace("ss", "s s").split()):
        repeats = list(run)
        is_double = len(repeats) > 1 and syllable_pattern([phone]) == "C"
        phones += [phone.rstrip(LONG) + LONG] if is_double else repeats
    return tuple(phones)
