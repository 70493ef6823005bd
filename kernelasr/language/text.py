"""Text as people type it: its files, its letter case and its punctuation."""

import gzip
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from kernelasr.errors import InputError
from kernelasr.language.english import SPOKEN

_TYPOGRAPHY = str.maketrans("’‐", "'-", "\ufeff\u00ad")
_JOINERS = "\u200c\u200d"  # part of the spelling in Persian and Indic scripts
_TAG = re.compile(r"(<[^<>]*>|\[[^\[\]]*\]|\{[^{}]*\}|\+\+[^\s+]+\+\+|(?<!\S)!(?i:sil)\b)")
_VARIANT_NUMBER = re.compile(r"(?<=[^\W\d])\(\d\)(?!\S)")  # Sphinx transcripts may say ZERO(2)
_PIECE = re.compile(r"w+(?:'w+)*|.")  # over a text whose word characters are all "w"
_CODE = re.compile(r"[a-z]*[0-9][a-z0-9]*")
_MOST_PIECES = 9  # in one word, as in JACK-IN-THE-BOX


def read_text(path: str | Path) -> str:
    """All of a UTF-8 file, which may be gzipped."""
    return "".join(_lines(path))


def read_lines(path: str | Path) -> Iterator[tuple[int, str]]:
    """The lines of such a file that hold anything, stripped and numbered."""
    return numbered(_lines(path))


def numbered(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        # Joining files leaves their byte-order marks at the starts of lines.
        if line := line.lstrip("\ufeff").strip():
            yield number, line


def _lines(path: str | Path) -> Iterator[str]:
    opener = gzip.open if str(path).lower().endswith(".gz") else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            for line in file:
                if "\0" in line:  # valid UTF-8, but no text, and no file name may hold it
                    raise UnicodeError
                yield line
    except UnicodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def fold(word: str) -> str:
    """What a word's spellings in any letter case and Unicode form have in common."""
    plain = unicodedata.normalize("NFKC", word).translate(_TYPOGRAPHY)
    return unicodedata.normalize("NFKC", plain.casefold()).replace(" ", "")  # ligatures hide spaces


def is_word_character(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN"


def split_words(text: str, spellings: Mapping[str, str]) -> Iterator[str]:
    """The words of a transcript, given each known word's spelling under its folded form."""
    text = unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY)
    for position, part in enumerate(_TAG.split(_VARIANT_NUMBER.sub("", text))):
        is_tag = position % 2
        for chunk in [part] if is_tag else part.split():
            if (word := spellings.get(fold(chunk))) is not None:
                yield word
            elif not is_tag:
                yield from _split_at_punctuation(chunk, spellings)


def _split_at_punctuation(chunk: str, spellings: Mapping[str, str]) -> Iterator[str]:
    shape = "".join("w" if is_word_character(c) or c in _JOINERS else c for c in chunk)
    pieces = [chunk[match.start() : match.end()] for match in _PIECE.finditer(shape)]
    start = 0
    while start < len(pieces):
        for end in range(min(start + _MOST_PIECES, len(pieces)), start, -1):
            if (word := spellings.get(fold("".join(pieces[start:end])))) is not None:
                yield word
                break
        else:
            if any(map(is_word_character, pieces[start])):
                yield from _read_code(pieces[start], spellings)
        start = end


def _read_code(token: str, spellings: Mapping[str, str]) -> list[str]:
    """A19 as A ONE NINE. Anything else, and a code that the lexicon cannot say, stays whole."""
    if not _CODE.fullmatch(fold(token)):
        return [token]
    words = []
    for symbol in fold(token):
        names = [name for name in map(fold, (symbol, *SPOKEN[symbol.upper()])) if name in spellings]
        if not names:
            return [token]
        words.append(spellings[names[0]])
    return words
