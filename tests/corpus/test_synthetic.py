import itertools
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from kernelasr.corpus.check import check_corpus
from kernelasr.corpus.espeak import Phrase, speak
from kernelasr.corpus.synthetic import ACCENTS, VOICES, WORDS, prompt, synthesize_alphadigits
from kernelasr.errors import InputError
from kernelasr.language.lexicon import Lexicon
from kernelasr.parallel import workers

espeakng_loader = pytest.importorskip("espeakng_loader")

AMERICAN = (
    "eɪ biː siː diː iː ɛf dʒiː eɪtʃ aɪ dʒeɪ keɪ ɛl ɛm ɛn oʊ piː kjuː ɑːɹ ɛs tiː juː viː dʌbəljuː "
    "ɛks waɪ ziː ziəɹoʊ wʌn tuː θɹiː fɔːɹ faɪv sɪks sɛvən eɪt naɪn"
)


def samples(parts):
    return np.concatenate([u.audio().samples for part in parts for u in part])


def test_every_word_is_stressed_and_said_as_itself_beside_every_other():
    sounds = dict(zip(WORDS, AMERICAN.split(), strict=True))
    strings = [(a, b, a) for a, b in itertools.product(WORDS, repeat=2)]
    said = speak("en-us", [Phrase(prompt(words) + ".", 440) for words in strings])
    for words, speech in zip(strings, said, strict=True):
        assert speech.ipa.count("ˈ") == 3, words
        plain = re.sub("[ˈˌ]", "", speech.ipa).replace("ɾ", "t")  # the T of EIGHT may be flapped
        assert plain.split() == [sounds[word] for word in words]


@pytest.mark.parametrize("accent", ACCENTS)
def test_awkward_letters_in_every_accent(accent):
    (speech,) = speak(accent, [Phrase(prompt("AZIB"))])
    assert speech.ipa == "ˈeɪ zˈiː ˈaɪ bˈiː"


def test_all_voices_exist():
    """eSpeak would quietly use its default voice in place of one that it lacks."""
    variants = Path(espeakng_loader.get_data_path(), "voices", "!v").iterdir()
    assert set(VOICES) <= {path.name for path in variants}


def test_a_sound_corpus_with_test_voices_held_out(tmp_path):
    steps = []
    parts = synthesize_alphadigits(tmp_path, minutes=2, progress=lambda *step: steps.append(step))
    train, test = ({u.speaker.split("_")[0] for u in part} for part in parts)
    assert train.isdisjoint(test)
    assert steps[-1] == (len(train | test),) * 2
    assert {(len(u.text.split()), u.audio().rate) for part in parts for u in part} == {(6, 8000)}
    assert len(samples(parts)) / 8000 == pytest.approx(120, rel=0.15)
    assert check_corpus(tmp_path / "train.csv", Lexicon.alphadigits()) == []


def test_the_seed_alone_decides(tmp_path):
    first = samples(synthesize_alphadigits(tmp_path, minutes=0.6))
    with workers(2):
        np.testing.assert_array_equal(samples(synthesize_alphadigits(tmp_path, minutes=0.6)), first)
    assert not np.array_equal(samples(synthesize_alphadigits(tmp_path, minutes=0.6, seed=1)), first)


def test_noise_follows_its_setting(tmp_path):
    def margin_db(snr_db):
        train, _ = synthesize_alphadigits(tmp_path, minutes=1.5, snr_db=snr_db)
        powers = [u.audio().samples ** 2 for u in train]
        return np.mean([10 * np.log10(p.mean() / (p[:1000].mean() + 1e-12)) for p in powers])

    assert margin_db(15) == pytest.approx(15, abs=4)
    assert margin_db(30) - margin_db(15) == pytest.approx(15, abs=1)
    assert margin_db(np.inf) > 60


def test_a_missing_synthesiser_is_one_line(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "espeakng_loader", None)
    with pytest.raises(InputError, match=r"^.*pip install espeakng-loader$"):
        synthesize_alphadigits(tmp_path)
