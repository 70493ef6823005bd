"""A lexicon in the numbers that the search uses."""

from collections.abc import Sequence

import numpy as np

from kernelasr.errors import InputError
from kernelasr.hmm.triphones import FIRST, LAST
from kernelasr.language.lexicon import Lexicon
from kernelasr.language.subwords import TIE


class Vocabulary:
    """Words, pronunciations and phones, each numbered from 0. Phone 0 is silence."""

    def __init__(self, lexicon: Lexicon, phones: Sequence[str]) -> None:
        phone_number = {phone: number for number, phone in enumerate(phones)}
        self.phones = tuple(phones)
        self.words = lexicon.words
        self.number = {word: number for number, word in enumerate(self.words)}
        self.pronunciations: list[tuple[int, ...]] = []
        self.variants: list[range] = []  # by word, its pronunciations
        self.edges: list[int] = []  # by pronunciation, FIRST and LAST where it has no tie
        for word, variants in lexicon.pronunciations.items():
            if unknown := {phone for variant in variants for phone in variant} - set(phones):
                raise InputError(
                    f"the word {word} needs phones that the model lacks: "
                    f"{' '.join(sorted(unknown))}. It has {' '.join(phones[1:])}"
                )
            first = len(self.pronunciations)
            self.pronunciations += [tuple(map(phone_number.__getitem__, v)) for v in variants]
            self.variants.append(range(first, len(self.pronunciations)))
            edges = FIRST * (not word.startswith(TIE)) | LAST * (not word.endswith(TIE))
            self.edges += [edges] * len(variants)
        counts = [len(variants) for variants in self.variants]
        self.word_of = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        self.lengths = np.array([len(phones) for phones in self.pronunciations])
