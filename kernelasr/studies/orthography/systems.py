"""A writing system is a corpus and the way that its words are spelled."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from kernelasr.corpus.utterance import Utterance
from kernelasr.errors import InputError
from kernelasr.language.lexicon import Lexicon, Pronunciation
from kernelasr.language.text import fold

# As in passports (ICAO 9303). The soft sign is dropped, and some letters fall together.
_RUSSIAN = "абвгдеёжзийклмнопрстуфхцчшщъыьэюя"
_LATIN = "a,b,v,g,d,e,e,zh,z,i,i,k,l,m,n,o,p,r,s,t,u,f,kh,ts,ch,sh,shch,ie,y,,e,iu,ia"
_ROMANIZATION = str.maketrans(dict(zip(_RUSSIAN, _LATIN.split(","), strict=True)))


class Word(NamedTuple):
    spelling: str  # case-folded, in Unicode's form NFKC
    phones: Pronunciation  # none if unknown


@dataclass(frozen=True)
class WritingSystem:
    """`lexicon` pronounces the words as the corpus has them, before `respell`."""

    name: str
    utterances: list[Utterance]
    lexicon: Lexicon | None = None
    respell: Callable[[str], str] = str

    def words(self, utterance: Utterance) -> list[Word]:
        """Without punctuation and tags, each with its first pronunciation."""
        folded = map(fold, Lexicon({}).split(utterance.text or ""))
        words = (Word(self.respell(word), self._phones.get(word, ())) for word in folded)
        return [word for word in words if word.spelling]

    def written(self, utterance: Utterance) -> Utterance:
        """A copy with its transcript as the recognizer should write it."""
        return replace(utterance, text=" ".join(word.spelling for word in self.words(utterance)))

    def lexicon_of(self, utterances: Iterable[Utterance]) -> Lexicon:
        """Only the words of these utterances, as `written` spells them."""
        variants = defaultdict(list)
        for word in sorted({word for utterance in utterances for word in self.words(utterance)}):
            variants[word.spelling].append(word.phones)
        return Lexicon({spelling: tuple(own) for spelling, own in variants.items()})

    def romanized(self, name: str) -> "WritingSystem":
        """The same Russian speech and pronunciations, in Latin letters."""
        letters = {c for u in self.utterances for word in self.words(u) for c in word.spelling}
        cyrillic = {c for c in letters if unicodedata.name(c, "").startswith("CYRILLIC")}
        if not cyrillic or not cyrillic <= set(_RUSSIAN):
            found = " ".join(sorted(cyrillic - set(_RUSSIAN))) or "none"
            raise InputError(
                f"only Russian letters can be romanized, and {self.name} has {found}: "
                "give the other script as a second corpus with the same IDs"
            )
        return replace(self, name=name, respell=romanize)

    @cached_property
    def _phones(self) -> dict[str, Pronunciation]:
        entries = self.lexicon.pronunciations.items() if self.lexicon else ()
        return {fold(word): variants[0] for word, variants in entries}


def romanize(word: str) -> str:
    return word.translate(_ROMANIZATION)
