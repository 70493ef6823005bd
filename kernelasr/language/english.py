"""The English letters and digits: their names and their sounds in ARPAbet."""

from string import ascii_uppercase

DIGITS = ("ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE")

# The words that can stand for each symbol, the usual one first.
SPOKEN: dict[str, tuple[str, ...]] = {
    **{letter: (letter,) for letter in ascii_uppercase},
    **{str(digit): (name,) for digit, name in enumerate(DIGITS)},
    "O": ("O", "OH"),
    "Z": ("Z", "ZEE", "ZED"),
    "0": ("ZERO", "OH", "O"),
}

PRONUNCIATIONS = {
    "A": ["EY"],
    "B": ["B IY"],
    "C": ["S IY"],
    "D": ["D IY"],
    "E": ["IY"],
    "F": ["EH F"],
    "G": ["JH IY"],
    "H": ["EY CH"],
    "I": ["AY"],
    "J": ["JH EY"],
    "K": ["K EY"],
    "L": ["EH L"],
    "M": ["EH M"],
    "N": ["EH N"],
    "O": ["OW"],
    "P": ["P IY"],
    "Q": ["K Y UW"],
    "R": ["AA R"],
    "S": ["EH S"],
    "T": ["T IY"],
    "U": ["Y UW"],
    "V": ["V IY"],
    "W": ["D AH B AH L Y UW", "D AH B AH Y UW"],
    "X": ["EH K S"],
    "Y": ["W AY"],
    "Z": ["Z IY"],
    "OH": ["OW"],
    "ZERO": ["Z IH R OW", "Z IY R OW"],
    "ONE": ["W AH N"],
    "TWO": ["T UW"],
    "THREE": ["TH R IY"],
    "FOUR": ["F AO R"],
    "FIVE": ["F AY V"],
    "SIX": ["S IH K S"],
    "SEVEN": ["S EH V AH N"],
    "EIGHT": ["EY T"],
    "NINE": ["N AY N"],
}

_VOWELS = "AA AE AH AO AW AX AXR AY EH EL EM EN ER EY IH IX IY OW OY UH UW UX"
_CONSONANTS = "B CH D DH DX F G HH JH K L M N NG P R S SH T TH V W Y Z ZH"
VOWELS, CONSONANTS = frozenset(_VOWELS.split()), frozenset(_CONSONANTS.split())


def arpabet(phone: str) -> str | None:
    """The ARPAbet phone in upper case and without a vowel's stress digit, if `phone` is one."""
    phone = phone.upper()
    if phone[:-1] in VOWELS and phone[-1] in "012":
        return phone[:-1]
    return phone if phone in VOWELS or phone in CONSONANTS else None
