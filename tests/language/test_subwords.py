import random
from collections import Counter
from itertools import pairwise

import pytest

from kernelasr.language.lexicon import Lexicon, spell
from kernelasr.language.subwords import TIE, Speller, has_units, join, learn_units, word_slices


def random_words(seed, n=80):
    rng = random.Random(seed)
    return ["".join(rng.choices("ABC", k=rng.randint(1, 7))) for _ in range(n)]


def textbook(words, n_merges):
    """Count every pair afresh before each merge. Returns the new units and each word's cut."""
    cuts = [f"{TIE} {TIE}".join(word).split() for word in words]
    units = []
    for _ in range(n_merges):
        counts = Counter(pair for cut in cuts for pair in pairwise(cut))
        best = min(counts, key=lambda pair: (-counts[pair], pair), default=None)
        if counts[best] < 2:
            break
        units.append(best[0][:-1] + best[1][1:])
        for cut in cuts:
            for index in range(len(cut)):
                if tuple(cut[index : index + 2]) == best:
                    cut[index : index + 2] = units[-1:]
    return units, cuts


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("n_merges", [0, 12, 1000])
def test_merges_and_cuts_are_the_textbook_ones(seed, n_merges):
    words = random_words(seed)
    units, cuts = textbook(words, n_merges)
    speller = Speller(learn_units(words, n_merges))
    assert speller.lexicon.words[12:] == tuple(dict.fromkeys(units))
    assert [list(speller.split(word)) for word in words] == cuts


@pytest.mark.parametrize("n_merges", [0, 30])
def test_unseen_words_are_cut_into_known_units_and_joined_again(n_merges):
    speller, words = Speller(learn_units(random_words(0), n_merges)), random_words(1)
    units = speller.split(" ".join(words).lower())
    assert join(units) == tuple(words)
    sounds = [phone for unit in units for phone in speller.lexicon.pronunciations[unit][0]]
    assert tuple(sounds) == spell("".join(words))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Dell'audio, <noise> è qui.", "DELL'AUDIO È QUI"),
        ("cafe\u0301 Straße", "CAFÉ STRASSE"),
        ("ещё ΟΔΌΣ οδός", "ЕЩЁ ΟΔΌΣ ΟΔΌΣ"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        (f"les{TIE}amis", "LES AMIS"),
    ],
)
def test_every_unit_has_a_sound_in_any_script(text, words):
    speller = Speller(learn_units([text] * 2, 3))
    units = speller.split(text)
    assert join(units) == tuple(words.split())
    assert all(speller.lexicon.pronunciations[unit][0] for unit in units)


def test_a_word_with_an_unknown_character_stays_as_typed():
    assert Speller(learn_units(["ab"])).split("ba bax") == (f"B{TIE}", f"{TIE}A", "bax")


def test_an_added_word_is_not_cut():
    lexicon = learn_units(["ab"]).with_words({"ABBA": ["<a> <b> <a>"]})
    assert Speller(lexicon).split("abba") == ("ABBA",)


def test_a_lexicon_of_words_splits_as_it_always_does():
    lexicon = Lexicon.alphadigits()
    assert not has_units(lexicon.words)
    assert Speller(lexicon).split("b7, two") == ("B", "SEVEN", "TWO")


def test_words_end_where_no_tie_follows_or_the_units_do():
    units = [f"A{TIE}", f"{TIE}B", "C", f"D{TIE}"]
    assert word_slices(units) == [slice(0, 2), slice(2, 3), slice(3, 4)]
    assert join(units) == ("AB", "C", "D")
    assert join([]) == ()
