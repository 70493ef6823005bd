"""What the labels of a phone tier stand for: pauses, and sounds in SAMPA."""

import re
from collections.abc import Sequence

from kernelasr.language import english

_PAUSE = re.compile(
    r"sil|sp|spn|pau|pause|silence|epi|h#|[#_*.]+|<.{2,}>|\{.{2,}\}|\[.{2,}\]|\+.+\+", re.IGNORECASE
)
# The X-SAMPA symbols whose sonority is not that of the same letter in the IPA.
_IPA = str.maketrans("@{}1236789&QVJFHP45?S", "əæʉɨøɜɐɤɵœɶɒʌɲɱɥʋɾɫʔʃ")
_WHOLE_SYMBOLS = {"J\\": "ɟ", "P\\": "r", "M\\": "ɰ", "j\\": "ʝ", "v\\": "ʋ", "M": "ɯ"}
_DIACRITICS = {"=": "\u0329", "_^": "\u032f"}  # syllabic, and not syllabic


def is_pause(label: str) -> bool:
    """Silence or noise, as aligners and people mark them: `sil`, `<p:>`, `{pause}`."""
    return bool(_PAUSE.fullmatch(label))


def readable(labels: Sequence[str]) -> list[str]:
    """A tier's labels as the syllabifier reads them. It knows ARPAbet, IPA and letters itself."""
    return list(map(_from_sampa, labels)) if _is_sampa(labels) else list(labels)


def _is_sampa(labels: Sequence[str]) -> bool:
    text = "".join(labels)
    is_arpabet = any(english.arpabet(label) in english.VOWELS for label in labels) and (
        2 * sum(english.arpabet(label) is None for label in labels) < len(labels)
    )
    has_plain_vowel = not set("aeiou").isdisjoint(labels)  # ARPAbet's vowels have two letters
    is_all_capitals = bool(re.fullmatch(r"[A-Z0-2]*", text))  # letters, or ARPAbet
    return text.isascii() and not is_all_capitals and (has_plain_vowel or not is_arpabet)


def _from_sampa(label: str) -> str:
    marks = "".join(mark for sign, mark in _DIACRITICS.items() if sign in label)
    symbol = re.sub(r"_.|[=:'\"%]", "", label)  # diacritics, length, stress and an affricate's end
    return (_WHOLE_SYMBOLS.get(symbol) or symbol.translate(_IPA)) + marks
