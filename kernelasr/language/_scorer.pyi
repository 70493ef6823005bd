from collections.abc import Iterable

from kernelasr.language.grammar import Grammar

class Scorer:
    def __init__(self, grammar: Grammar) -> None: ...
    def __call__(self, word_numbers: Iterable[int]) -> float: ...
