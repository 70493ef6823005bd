import random

import pytest

from kernelasr.language.lexicon import spell
from kernelasr.language.syllables import syllabify, syllable_parts, syllable_pattern


@pytest.mark.parametrize(
    "word",
    [
        "S EH . V AH N",
        "D AH . B AH L . Y UW",
        "EH1 K . S T R AH0",
        "AE T . L AH S",
        "S IH NG . ER",
        "th er . t iy . ah th",
        "EY T TH",
        "SH",
        "ˈæ . p ɹ ɪ . k ɑː t",
        "w ɪ n . t ɚ",
        "b ʌ . t n̩",
        "t͡ʃ aɪ . n ə",
        "p o . e . t a",
        "p r ɔ . p r j o",
    ],
)
def test_phones(word):
    expected = [tuple(syllable.split()) for syllable in word.split(".")]
    assert syllabify(word.replace(".", "").split()) == expected


@pytest.mark.parametrize(
    "word",
    ["ba-na-na", "mo-ther", "pla-yer", "ci-ty", "moun-ted", "ca-fé", "МО-ЛО-КО", "се-стра",
     "паль-то", "май-ка", "по-эт", "ёл-ка", "漢語"],
)  # fmt: skip
def test_spelled_words(word):
    assert syllabify(spell(word)) == [spell(syllable) for syllable in word.split("-")]


def test_strict_sonority_leaves_s_in_the_coda():
    assert syllabify("pasta") == [tuple("pa"), tuple("sta")]
    assert syllabify("stesta", strict=True) == [tuple("stes"), tuple("ta")]


def test_parts_and_patterns():
    assert syllable_parts(["S", "IH", "K", "S"]) == (("S",), ("IH",), ("K", "S"))
    assert syllable_parts(spell("three")) == (spell("thr"), spell("ee"), ())
    assert syllable_parts(["SH"]) == (("SH",), (), ())
    patterns = map(syllable_pattern, [["S", "IH", "K", "S"], ["EY"], spell("пять"), ["k", "a"]])
    assert list(patterns) == ["CVCC", "V", "CVC", "CV"]


@pytest.mark.parametrize(
    "inventory", [["S", "T", "R", "NG", "IY", "AH0"], "stɹŋjaiː", spell("sthyaeьйо")]
)
def test_nothing_is_lost_and_each_syllable_has_one_nucleus(inventory):
    rng = random.Random(0)
    for _ in range(300):
        phones = rng.choices(inventory, k=rng.randrange(9))
        syllables = syllabify(phones)
        assert [phone for syllable in syllables for phone in syllable] == phones
        if len(syllables) > 1:
            assert {syllable_pattern(syllable).count("V") for syllable in syllables} == {1}, phones
