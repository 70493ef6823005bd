import random
import unicodedata

import pytest

from kernelasr.errors import InputError
from kernelasr.language.lexicon import Lexicon

CLEAN = {"A": (("AH",), ("EY",)), "SEVEN": (("S", "EH", "V", "AH", "N"),)}


def read(tmp_path, text):
    path = tmp_path / "léxico 1.txt"
    path.write_bytes(text.encode())
    return Lexicon.read(path)


@pytest.mark.parametrize(
    "text",
    [
        "A AH\nA(2) EY\nSEVEN S EH V AH N\n",
        "\ufeffA\tAH\r\n\r\nA\tEY\r\nSEVEN\tS EH V AH N",
        ";;; CMU\nA  AH0\nA(1)  EY1\nA(2)  EY2\nSEVEN  S EH1 V AH0 N # a digit\n",
        "# Kaldi\n!SIL SIL\n<UNK> SPN\nA ah\na ey\nSEVEN s eh v ah n\n[noise] nsn\n",
        "<s> SIL\n</s> SIL\n++UM++ +UM+\nA AH\nA EY\nSEVEN S EH V AH N\n",
        "A 1 AH\nA 0.25 EY\nSEVEN 1.0 S EH V AH N\n!SIL 1.0 SIL\n",
        "A 0.99 0.1 1.2 0.8 AH\nA 1e-05 0.1 1.0 1.0 EY\nSEVEN S EH V AH N\n",
        "A 1 AH0\nA 2 EY1\nSEVEN 1 S EH1 V AH0 N\n",
        'My words\nword,pronunciation\nA,AH\n,\n"A","EY"\nSEVEN,S EH V AH N\n',
        '"A"\t"AH"\n"A"\t"EY"\n"SEVEN"\t"S EH V AH N"\n',
        "A;AH\nA;EY\nSEVEN;S EH V AH N\n",
    ],
)
def test_every_form_gives_the_same_lexicon(tmp_path, text):
    assert read(tmp_path, text).pronunciations == CLEAN


def test_one_foreign_phone_does_not_bring_stress_back(tmp_path):
    assert read(tmp_path, "A EY1\nE IY1\nLOCH L AA1 X\n").phones == ("AA", "EY", "IY", "L", "X")


def test_digits_and_case_are_kept_outside_arpabet(tmp_path):
    lexicon = read(tmp_path, "mao m ao1\nma m a3\nship S 1 p\ny 1 s\n")
    assert lexicon.phones == ("1", "S", "a3", "ao1", "m", "p", "s")
    assert lexicon.pronunciations["y"] == (("1", "s"),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A EY\nB\n", "line 2: B has no pronunciation"),
        ("My lexicon\nA EY\n", "line 1: 'lexicon' is not a phone"),
        ("<s> SIL\n", "no words"),
        ("", "no words"),
    ],
)
def test_faults_are_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_files_that_are_not_text_are_refused(tmp_path):
    (tmp_path / "wide").write_text("A EY", encoding="utf-16")
    for name, cause in [("wide", "UTF-8"), ("absent", "No such file"), ("", "directory")]:
        with pytest.raises(InputError, match=cause):
            Lexicon.read(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("A,B SEVN", "A B SEVN"),
        ("a b seven.", "A B SEVEN"),
        ("A19B4E", "A ONE NINE B FOUR E"),
        ("ａ０７", "A ZERO SEVEN"),
        ("<s> A [door slam] ++UM++B !SIL {breath} zero(2) </s>", "A B ZERO"),
        ("\ufeffA-B/C…", "A B C"),
        ("“o’clock”, x-ray, x-b 'a' don't", "O'CLOCK X-RAY X B A don't"),
        ("mp3 [Laugh]", "MP3 [laugh]"),
        (unicodedata.normalize("NFD", "café!"), "CAFÉ"),
        ("हिन्दी, да", "हिन्दी да"),
        (" - ", ""),
    ],
)
def test_split(text, words):
    extra = dict.fromkeys(["O'CLOCK", "X-RAY", "MP3", "[laugh]", "CAFÉ"], ("EY",))
    assert Lexicon.alphadigits().with_words(extra).split(text) == tuple(words.split())


def test_a_code_uses_the_words_that_the_lexicon_has():
    lexicon = Lexicon({}).with_words({"oh": ["OW"], "1": ["W AH N"]})
    assert lexicon.split("01 02") == ("oh", "1", "02")
    assert "OH" in lexicon and "02" not in lexicon


def test_added_words_leave_the_numbers_alone():
    base = Lexicon.alphadigits()
    more = base.with_words({"ZED": ["z eh1 d"], "z": [("Z", "EH", "D")]})
    assert more.words == (*base.words, "ZED")
    assert more.pronunciations["Z"] == (("Z", "IY"), ("Z", "EH", "D"))
    assert more.phones == base.phones
    for faulty in [{"TWO WORDS": ["T"]}, {"MUTE": []}, {"MUTE": [""]}]:
        with pytest.raises(InputError):
            base.with_words(faulty)


def test_other_words_are_spelled():
    lexicon = Lexicon.for_transcripts(["b 7 да", "Да, by <s>"])
    assert lexicon.words == ("B", "BY", "SEVEN", "ДА")
    assert lexicon.spelled == ("BY", "ДА")
    assert lexicon.pronunciations["BY"] == (("<b>", "<y>"),)
    assert Lexicon.for_transcripts(["y a"], built_in=False).spelled == ("A", "Y")


def test_a_lexicon_made_for_transcripts_knows_all_their_words():
    rng = random.Random(0)
    for _ in range(500):
        text = "".join(rng.choices("aAbO01 ,-'’ßıİςéё\u0301\u200c½ﷺǰ한कि<>", k=12))
        lexicon = Lexicon.for_transcripts([text])
        assert set(lexicon.split(text)) == set(lexicon.words), text
        assert all(phones for (phones, *_) in lexicon.pronunciations.values())


def test_built_in_pronunciations_agree_with_an4(data):
    an4 = Lexicon.read(data / "an4/etc/an4.dic")
    built_in = Lexicon.alphadigits()
    assert len(built_in) == 37
    for word, (usual, *_) in built_in.pronunciations.items():
        assert usual in an4.pronunciations[word]
