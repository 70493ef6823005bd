"""How the speed of recognition depends on the number of words, under a trigram.

    python benchmarks/vocabulary.py [--model FILE] [--other CORPUS]

A model learns from four fifths of Asterisk's English prompts, with eSpeak NG's pronunciations, and
hears the rest. Further words, and the text for their trigram, come from Python's own docstrings.
`--other` adds speech that fits the model badly, which keeps many more paths in the beam.
"""

import re
import sysconfig
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kernelasr.cli.run import launch
from kernelasr.corpus import Utterance, read_corpus
from kernelasr.corpus.asterisk import read_asterisk
from kernelasr.experiments.tables import Column, Table
from kernelasr.language.lexicon import Lexicon
from kernelasr.language.ngram import NGram
from kernelasr.recognizer.model import Model
from kernelasr.recognizer.recognizer import Recognizer
from kernelasr.studies.pronunciations import espeak_lexicon
from kernelasr.studies.units.measure import count_errors, decode
from kernelasr.training.pipeline import train_model

SIZES = (1000, 3000, 6000)
OTHER_UTTERANCES = 10
COLUMNS = [
    Column("speech", "Speech"),
    Column("inventory", "Words"),
    Column("ngrams", "N-grams"),
    Column("graph_arcs", "Graph arcs"),
    Column("graph_seconds", "Graph built in, s", ".2f"),
    Column("times_real_time", "Times real time", ".0f"),
    Column("wer", "WER", ".1%"),
]


def main(model: Path | None = None, other: Path | None = None) -> None:
    """`model` is where to keep the trained model for the next run."""
    prompts = read_asterisk("en")
    train, tests = [u for i, u in enumerate(prompts) if i % 5], {"same speaker": prompts[::5]}
    if other:
        utterances = read_corpus(other)
        tests["other speakers"] = utterances[:: max(1, len(utterances) // OTHER_UTTERANCES)]
    if model and model.exists():
        trained = Recognizer.load(model).model
    else:
        trained = train_model(train, espeak_lexicon(train, "en-us"))
        if model:
            Recognizer(trained).save(model)
    rows = [
        {"speech": name, **count_errors([decode(enlarged, test)], train, test)[0]}
        for enlarged in enlargements(trained, train, prompts)
        for name, test in tests.items()
    ]
    print(Table("vocabulary", "", rows, COLUMNS).markdown())


def enlargements(
    model: Model, train: Sequence[Utterance], prompts: Sequence[Utterance]
) -> Iterator[Model]:
    """`model` with each of the SIZES of vocabulary: the prompts' words, then the commonest."""
    sentences = [model.lexicon.split(u.text or "") for u in train] + list(docstring_sentences())
    ranked = Counter(word for sentence in sentences for word in sentence).most_common(2 * SIZES[-1])
    texts = [replace(prompts[0], text=word) for word, _ in ranked]
    spoken = espeak_lexicon([*prompts, *texts], "en-us").pronunciations
    wanted = [*espeak_lexicon(prompts, "en-us").words, *(word for word, _ in ranked)]
    phones = set(model.acoustics.phones)
    words = [word for word in dict.fromkeys(wanted) if phones.issuperset(spoken[word][0])]
    for size in SIZES:
        lexicon = Lexicon({word: spoken[word] for word in words[:size]})
        known = [[word for word in one if word in lexicon.pronunciations] for one in sentences]
        yield replace(model, lexicon=lexicon, ngram=NGram.estimate(known, 3, lexicon.words))


def docstring_sentences() -> Iterator[list[str]]:
    for source in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        for docstring in re.findall(r'"""(.*?)"""', source.read_text("utf-8"), re.DOTALL):
            for sentence in re.split(r"\.\s", docstring.upper()):
                yield re.findall(r"(?<!\S)[A-Z]{2,}(?=[,.]?(?:\s|$))", sentence)


if __name__ == "__main__":
    launch(main)
