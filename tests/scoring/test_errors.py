import json
import random
import re
import shutil
import subprocess
import unicodedata

import pytest

from kernelasr.errors import InputError
from kernelasr.scoring import score, word_errors


def every_alignment(said, heard):
    """The substitutions, deletions and insertions of each way to align two lists."""
    if not said or not heard:
        return {(0, len(said), len(heard))}
    return (
        {(s + (said[0] != heard[0]), d, i) for s, d, i in every_alignment(said[1:], heard[1:])}
        | {(s, d + 1, i) for s, d, i in every_alignment(said[1:], heard)}
        | {(s, d, i + 1) for s, d, i in every_alignment(said, heard[1:])}
    )


def counts(result):
    return result.substitutions, result.deletions, result.insertions


def test_against_brute_force():
    rng = random.Random(0)
    for _ in range(300):
        said, heard = (rng.choices(["A", "B", "TWO"], k=rng.randrange(6)) for _ in range(2))
        result, possible = word_errors(said, heard), every_alignment(said, heard)
        assert counts(result) in possible
        assert result.errors == min(map(sum, possible))
        assert (result.reference.split(), result.hypothesis.split()) == (said, heard)
        assert result.correct.count(False) == result.substitutions + result.insertions


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs sclite, from the package sctk")
def test_against_sclite(tmp_path):
    rng, words = random.Random(0), [f"w{n}" for n in range(30)]
    references = {f"s_{n}": rng.choices(words, k=rng.randint(1, 10)) for n in range(300)}
    hypotheses = {
        name: [
            heard
            for word in said
            for heard in (rng.choices(words, k=rng.randrange(3)) if rng.random() < 0.2 else [word])
        ]
        for name, said in references.items()
    }
    for file, texts in [("ref", references), ("hyp", hypotheses)]:
        (tmp_path / file).write_text("".join(f"{' '.join(t)} ({n})\n" for n, t in texts.items()))
    command = "sctk sclite -r ref trn -h hyp trn -i spu_id -o pra stdout"
    output = subprocess.check_output(command.split(), cwd=tmp_path, text=True)
    theirs = re.findall(r"id: \((\S+)\)\nScores: \(#C #S #D #I\) \d+ (\d+) (\d+) (\d+)", output)
    ours = score(references, hypotheses).utterances
    assert len(theirs) == len(ours)
    assert all(ours[name].errors == sum(map(int, edits)) for name, *edits in theirs)
    # Two substitutions can tie with a deletion and an insertion, which sclite prefers.
    assert sum(counts(ours[name]) == tuple(map(int, edits)) for name, *edits in theirs) >= 290


def test_pairs_and_correct_words():
    result = word_errors("A B C D", "a x c d e")
    assert result.pairs == (("A", "A"), ("B", "X"), ("C", "C"), ("D", "D"), (None, "E"))
    assert result.correct == (True, False, True, True, False)


def test_matched_by_id():
    result = score(
        {"empty": "", "good": "A B", "lost": "C D E"}, {"stray": "A", "good": "a b", "empty": "F G"}
    )
    assert (counts(result), result.words, result.wer) == ((0, 3, 2), 5, 1)
    assert (result.missing, result.extra) == (("lost",), ("stray",))
    assert result.utterances["good"].errors == 0


def test_case_form_and_equivalences():
    assert word_errors("Café ΟΔΟΣ", unicodedata.normalize("NFD", "CAFÉ οδος")).errors == 0
    assert word_errors("kır", "kir").errors == 1
    assert word_errors("OH O", "o oh").errors == 2
    assert score({"u": "OH O"}, {"u": "o oh"}, {"oh": "O"}).cer == 0


def test_characters_and_confusions():
    result = score({"1": "M  TWO", "2": "M B"}, {"1": "N TO", "2": "N B"})
    assert (result.character_errors, result.characters) == (3, 8)
    assert result.confusions() == [("M", "N", 2), ("TWO", "TO", 1)]


def test_infinite_rates_are_null_in_json():
    summary = json.loads(json.dumps(score({"u": ""}, {"u": "A"}).summary(1.0), allow_nan=False))
    assert [summary[key] for key in ("errors", "wer", "cer", "ceps")] == [1, None, None, None]


def test_speakers_are_the_unit_of_chance():
    references = {f"{speaker}{n}": "A" for speaker in "abcd" for n in range(25)}
    speakers = {name: name[0] for name in references}
    perfect = score(references, references)
    poor = score(references, {name: "B" if name[0] in "ab" else "A" for name in references})
    assert poor.interval(speakers) == (0, 1)
    assert poor.interval() == pytest.approx((0.4, 0.6), abs=0.011)
    assert poor.interval(dict.fromkeys(references, "one speaker")) == poor.interval()
    assert poor.p_value(perfect, speakers) == 0.5
    assert poor.p_value(perfect) == 2 * 0.5**50
    with pytest.raises(InputError, match="same utterances"):
        poor.p_value(score({"u": "A"}, {}))


def test_a_few_speakers_who_are_alike_do_not_narrow_the_interval():
    references = {str(number): "A" for number in range(60)}
    result = score(references, {id: "AB"[int(id) % 2] for id in references})
    assert result.interval({id: str(int(id) // 20) for id in references}) == result.interval()
