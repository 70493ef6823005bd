from dataclasses import replace
from pathlib import Path

import pytest

from kernelasr.corpus import Utterance
from kernelasr.corpus.speakers import folds, hold_out, split_by_speaker, without_speakers
from kernelasr.errors import InputError

CORPUS = [Utterance(f"{s}{n}", Path("a.wav"), "A", s) for n in range(2) for s in "gfedcba"]


def names(utterances):
    return "".join(sorted({utterance.speaker for utterance in utterances}))


def test_speaker_i_is_tested_in_fold_i_mod_n():
    splits = folds(CORPUS)
    assert [names(test) for _, test in splits] == ["af", "bg", "c", "d", "e"]
    for train, test in splits:
        assert train == [utterance for utterance in CORPUS if utterance not in test]


@pytest.mark.parametrize(("share", "held_out"), [(0.01, "a"), (0.3, "ad"), (0.99, "abcdef")])
def test_both_sides_of_a_split_have_speakers(share, held_out):
    train, test = split_by_speaker(CORPUS, share)
    assert names(test) == held_out
    assert set(names(train)) == set("abcdefg") - set(held_out)


def test_unlabelled_utterances_stand_alone():
    assert [len(test) for _, test in folds(without_speakers(CORPUS))] == [3, 3, 3, 3, 2]


def test_too_few_speakers():
    with pytest.raises(InputError, match="needs 8 speakers, and the corpus has 7"):
        folds(CORPUS, 8)


def test_test_speech_is_new_and_the_same_in_every_script():
    texts = [*(f"phrase {'ab'[n % 2]} {n // 2}" for n in range(300)), "Phrase A 0!"]
    corpus = [Utterance(str(n), Path("a.wav"), text) for n, text in enumerate(texts)]
    train, test = hold_out(corpus)
    assert len(train) + len(test) == len(corpus)
    assert 0.15 < len(test) / len(corpus) < 0.25
    assert (corpus[0] in test) == (corpus[-1] in test)
    other_script = [replace(u, text=u.text.replace("hrase", "x")) for u in reversed(corpus)]
    assert [u.id for u in hold_out(other_script)[1]] == [u.id for u in test]
    train, test = hold_out([replace(u, speaker=f"s{int(u.id) % 10}") for u in corpus])
    assert [len({u.speaker for u in part}) for part in (train, test)] == [8, 2]
