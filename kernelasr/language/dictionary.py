"""Pronouncing dictionaries as CMU, Sphinx, Kaldi and spreadsheets write them."""

import re
import unicodedata
from pathlib import Path

from kernelasr.errors import InputError
from kernelasr.language.english import VOWELS, arpabet
from kernelasr.language.text import read_lines

_COMMENT = re.compile(r"^(?:#|//|;;|;\s).*|\s#\s.*")
_HEADER = re.compile(r"\W*words?\W+(?:pron|phone|transcription).*", re.IGNORECASE)
_MOST_TITLE_LINES = 3
_TWO_CELLS = re.compile(r'"?([^\s,;"]+)"?\s*[,;]\s*"?([^"]*)"?[,;]*')
_QUOTED_CELL = re.compile(r'(?<![^\t])"([^"\t]*)"(?![^\t])')
_VARIANT_NUMBER = re.compile(r"(?<=.)\(\d+\)$")
_FRACTION = re.compile(r"\d*[.,]\d+(?:e-?\d+)?|\de-\d+", re.IGNORECASE)
_PROSE = re.compile(r"[a-z]{5}|[,;\x00-\x1f]", re.IGNORECASE)
_FILLER_WORD = re.compile(r"</?s>|<(?:sil|unk|eps)>|!sil", re.IGNORECASE)
_FILLER_PHONE = re.compile(r"sil|sp|spn|nsn|lau|noise|\+.+\+|<\w\w+>|\[\w+\]", re.IGNORECASE)


def read_entries(path: str | Path) -> list[tuple[str, tuple[str, ...]]]:
    """Each line's word and phones. Entries for silence and noise are left out."""
    rows = _rows(path)
    # A whole number can be a phone, unless every line starts with a probability or a counter.
    numbered = all(_FRACTION.fullmatch(p) or p.isdigit() for _, row in rows for p in row[1:2])
    entries = []
    for number, (word, *phones) in rows:
        phones = phones[numbered:]
        while phones and _FRACTION.fullmatch(phones[0]):
            del phones[0]
        if _FILLER_WORD.fullmatch(word) or (phones and all(map(_FILLER_PHONE.fullmatch, phones))):
            continue
        if not phones:
            raise InputError(f"{path}, line {number}: {word} has no pronunciation")
        if prose := next(filter(_PROSE.search, phones), None):
            raise InputError(
                f"{path}, line {number}: {prose!r} is not a phone. A line is a word and its "
                "phones with spaces between them, or a comment that starts with #"
            )
        entries.append((_VARIANT_NUMBER.sub("", word), phones))
    if not entries:
        raise InputError(f"{path} holds no words")

    # Digits are stress, and case means nothing, only where most of the entries are in ARPAbet.
    plain = {phone: arpabet(phone) for phone in {p for _, phones in entries for p in phones}}
    sounds = ({plain[phone] for phone in phones} for _, phones in entries)
    if 2 * sum(None not in used and not used.isdisjoint(VOWELS) for used in sounds) <= len(entries):
        plain = {}
    return [(word, tuple(plain.get(p) or p for p in phones)) for word, phones in entries]


def _rows(path: str | Path) -> list[tuple[int, list[str]]]:
    """The number and fields of each line that is neither a comment, a header nor above one."""
    lines: list[tuple[int, str]] = []
    for number, line in read_lines(path):
        line = _COMMENT.sub("", unicodedata.normalize("NFC", line))
        if _HEADER.fullmatch(line) and len(lines) <= _MOST_TITLE_LINES:
            lines.clear()
        elif line.strip(",; \t"):
            lines.append((number, line))
    cells = [(number, match) for number, line in lines if (match := _TWO_CELLS.fullmatch(line))]
    if len(cells) == len(lines):
        return [(number, [match[1], *match[2].rstrip(",;").split()]) for number, match in cells]
    return [(number, _QUOTED_CELL.sub(r"\1", line).split() or [line]) for number, line in lines]
