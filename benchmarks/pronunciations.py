"""The joint-sequence model beside Phonetisaurus, on held-out words of a lexicon.

python benchmarks/pronunciations.py LEXICON [--words 10000]    # needs phonetisaurus
"""

import os
import random
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import phonetisaurus

from kernelasr.cli.run import launch
from kernelasr.experiments.tables import Column, Table
from kernelasr.language.g2p import JointSequenceModel
from kernelasr.language.lexicon import Lexicon, Pronunciation

N_TESTS = 2000
COLUMNS = [
    Column("model", "Model"),
    Column("wrong", "Words wrong", ".1%"),
    Column("learning", "Learning, CPU s", ".1f"),
]

Guesser = Callable[[Sequence[str]], dict[str, Pronunciation | None]]


def main(lexicon: Path, words: int = 10_000) -> None:
    spoken = Lexicon.read(lexicon).pronunciations
    chosen = random.Random(0).sample(list(spoken), words + N_TESTS)
    known, tests = Lexicon({word: spoken[word] for word in chosen[:words]}), chosen[words:]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, learn in {"kernelasr": ours, "Phonetisaurus": peer}.items():
            started = cpu_seconds()
            guess = learn(known, Path(folder))
            seconds = cpu_seconds() - started
            guesses = guess(tests)
            wrong = sum(guesses.get(word) not in spoken[word] for word in tests)
            rows.append({"model": name, "wrong": wrong / N_TESTS, "learning": seconds})
    print(Table("pronunciations", "", rows, COLUMNS).markdown())


def ours(lexicon: Lexicon, folder: Path) -> Guesser:
    model = JointSequenceModel(lexicon)
    return lambda words: {word: model.pronounce(word) for word in words}


def peer(lexicon: Lexicon, folder: Path) -> Guesser:
    phonetisaurus.train(lexicon.pronunciations, file := folder / "g2p.fst")
    return lambda words: {word: tuple(said) for word, said in phonetisaurus.predict(words, file)}


def cpu_seconds() -> float:
    """Of this process and its children."""
    return sum(os.times()[:4])


if __name__ == "__main__":
    launch(main)
