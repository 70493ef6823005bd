"""The lexicons that the study compares: the one given, and one with half of its words guessed."""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from kernelasr.errors import InputError
from kernelasr.language.g2p import guess_missing
from kernelasr.language.lexicon import Lexicon, Pronunciation
from kernelasr.studies.units.measure import Row


def cut_to(lexicon: Lexicon, texts: Sequence[str]) -> Lexicon:
    """Only the words of `texts`, so that every system has the same unseen ones. None is missing."""
    lexicon = lexicon.with_words(guess_missing(lexicon, texts))
    words = sorted({word for text in texts for word in lexicon.split(text)})
    if missing := [word for word in words if word not in lexicon]:
        raise InputError(
            f"the lexicon lacks {' '.join(missing)}, and has no words with their letters or digits"
        )
    return Lexicon({word: lexicon.pronunciations[word] for word in words})


def half_guessed(lexicon: Lexicon, texts: Sequence[str]) -> tuple[Lexicon, Row]:
    """Like `cut_to`, with every second word hidden and guessed; and how good the guesses are."""
    given = lexicon.pronunciations
    hidden = set(sorted({w for text in texts for w in lexicon.split(text) if w in given})[1::2])
    rest = Lexicon({word: variants for word, variants in given.items() if word not in hidden})
    # A word with a letter that no other has cannot be guessed, and stays as it was given.
    guesses = guess_missing(rest, texts)
    guessed = {lexicon.split(word)[0]: variants for word, variants in guesses.items()}
    edits = [_edits(guessed[word][0], given[word]) for word in hidden & guessed.keys()]
    if not edits:
        raise InputError("the lexicon has too few of the corpus's words to learn from")
    quality = {
        "learned_from": len(rest),
        "guessed": len(edits),
        "wrong": sum(errors > 0 for errors, _ in edits) / len(edits),
        "phone_error": sum(errors for errors, _ in edits) / sum(length for _, length in edits),
    }
    return cut_to(Lexicon(given | guessed), texts), quality


def _edits(guess: Pronunciation, variants: Sequence[Pronunciation]) -> tuple[int, int]:
    """The errors against the nearest variant, and its length."""
    return min((Levenshtein.distance(phones, guess), len(phones)) for phones in variants)
