"""A damaged input is refused with InputError, or it gives something that works."""

import math
import random
from pathlib import Path

import pytest

from kernelasr.errors import InputError
from kernelasr.language.lexicon import Lexicon
from kernelasr.language.ngram import NGram
from kernelasr.language.pattern import Pattern

PIECES = [*'\\()[]{}|?*+^$-,;#"019aZ. \t\n\0éß²\ud800', "inf", "nan", "1e99", "<s>", "(?"]


def use_ngram(text, path):
    model = NGram.read(path)
    assert math.isfinite(model.score(["one", "six"]))
    assert model.grammar(["one", "six"]).score([0, 1]) == pytest.approx(model.score(["one", "six"]))


def use_lexicon(text, path):
    lexicon = Lexicon.read(path)
    assert all(word in lexicon and all(lexicon.pronunciations[word]) for word in lexicon.words)


def use_pattern(text, path):
    assert len(Pattern.parse(text).grammar(Lexicon.alphadigits().words).words)


@pytest.mark.parametrize(
    ("use", "clean"),
    [
        (use_ngram, Path(__file__).with_name("tiny.arpa").read_text()),
        (use_lexicon, "A 1.0 AH0\nA(2) 0.5 EY1\n<s> 1 SIL\n"),
        (use_pattern, r"^[A-F\d]{1,2}-(?:\w|[^0])+$"),
    ],
    ids=["ngram", "lexicon", "pattern"],
)
def test_only_input_errors(tmp_path, use, clean):
    rng, path, n_refused, n_trials = random.Random(0), tmp_path / "input", 0, 1000
    for _ in range(n_trials):
        text = clean
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(PIECES) + text[at + rng.choice([0, 0, 1, 2, 9]) :]
        path.write_bytes(text.encode(errors="surrogatepass"))
        try:
            use(text, path)
        except InputError:
            n_refused += 1
    assert 0 < n_refused < n_trials
