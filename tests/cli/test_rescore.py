import json
import random

import pytest

from kernelasr import Recognizer
from kernelasr.corpus import read_corpus
from kernelasr.corpus.nbest import Candidate
from kernelasr.language.ngram import NGram
from kernelasr.recognizer.rescoring import rescore


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def corpus(tiny_corpus):
    return tiny_corpus / "train.csv"


@pytest.fixture
def spoken(corpus):
    return {utterance.id: utterance.text for utterance in read_corpus(corpus)}


@pytest.mark.parametrize("options", [[], ["--no-speakers"], ["--pattern", "[A-Z0-9]{6}"]])
def test_our_own_lists_rescore_to_the_same_result(cli, rvm_model, tiny_corpus, tmp_path, options):
    first, second = tmp_path / "first", tmp_path / "second"
    common = tiny_corpus / "test.csv", "--model", rvm_model, "--format", "jsonl", *options
    plain = cli("transcribe", *common, "--nbest", 3)
    assert plain.status == 0
    assert cli("transcribe", *common, "--nbest", 3, "--lists", first) == plain
    assert cli("rescore", first, *common, "--nbest", 3, "--out", second) == plain
    before, after = records(first.read_text()), records(second.read_text())
    assert len(before) > 2 * len(records(plain.out))
    assert [(r["text"], r["total"]) for r in after] == [
        (r["text"], pytest.approx(r["total"])) for r in before
    ]


def test_the_truth_rises_from_last_place(cli, rvm_model, corpus, spoken, tmp_path):
    rows = [
        {"utt": id, "text": text, "score": 0.5**rank}
        for id, true in spoken.items()
        for rank, text in enumerate(["", "W W", "w, w", true + " SIX", true.lower()])
    ]
    lists, out = write(tmp_path / "in", rows), tmp_path / "out"
    outcome = cli("rescore", lists, corpus, "--model", rvm_model, "--out", out)
    assert outcome == (0, "".join(f"{id} {text}\n" for id, text in spoken.items()), "")
    written, weights = records(out.read_text()), Recognizer.load(rvm_model).info()["weights"]
    assert [row["rank"] for row in written] == [1, 2, 3, 4] * len(spoken)  # W W comes once
    assert written[0]["original"] == {"rank": 5, "score": 0.5**4}
    assert written[0]["evidence"]["their log score"] == pytest.approx(-2.7726, abs=1e-4)
    for row in written:
        parts = (weight * row["evidence"][name] for name, weight in weights["hybrid"].items())
        assert row["total"] == pytest.approx(sum(parts), abs=1e-3)


def test_what_cannot_be_scored_is_reported_and_kept(cli, model, corpus, spoken, tmp_path):
    (one, true), (two, _), *_ = spoken.items()
    rows = [
        {"id": one, "nbest": ["A ZYZZY", "W " * 99, true]},
        {"id": two, "nbest": ["call ONE", "tall ONE"]},
        {"id": "stray", "nbest": ["A"]},
    ]
    lists, out = write(tmp_path / "in", rows), tmp_path / "out"
    outcome = cli("rescore", lists, corpus, "--model", model, "--out", out)
    assert outcome[:2] == (1, f"{one} {true}\n{two} call ONE\n")
    for cause in ("lacks ZYZZY", "needs at least", "2 of 2", "stray: not in the", "with no list"):
        assert cause in outcome.err
    written = records(out.read_text())
    assert [row["total"] is None for row in written] == [False, True, True, True, True]
    assert written[1]["problem"] == "the lexicon lacks ZYZZY"


def test_ties_keep_their_order_and_a_pattern_rules_texts_out(model, corpus):
    recognizer = Recognizer.load(model)
    recognizer = recognizer.with_words({"BEE": ["B IY"], "BE": ["B IY"]})
    utterance = read_corpus(corpus)[0]

    def ranked(texts, **options):
        lists = {utterance.id: list(map(Candidate, texts))}
        return next(rescore(recognizer, lists, [utterance], **options)).hypotheses

    for texts in (["BE", "BEE"], ["BEE", "BE"]):
        assert [one.text for one in ranked(texts)] == texts
    winner, loser = ranked([utterance.text, "W"], pattern="[A-Z]")
    assert (winner.text, loser.problem) == ("W", "does not match the pattern")


def test_fitted_weights_use_a_score_that_knows_better(cli, model, corpus, spoken, tmp_path):
    """Each list holds the truth and a homophone of it, which only the list's cost tells apart."""
    rng, rows, words = random.Random(0), [], set()
    lexicon = Recognizer.load(model).model.lexicon
    for id, true in spoken.items():
        last = true.split()[-1]
        words |= {f"--word={last}X={' '.join(said)}" for said in lexicon.pronunciations[last]}
        cost = rng.uniform(1e4, 2e4)
        pair = [(true, cost), (true + "X", cost + 300)]
        rows += [{"id": id, "text": text, "score": cost} for text, cost in rng.sample(pair, 2)]
    NGram.flat([*lexicon.words, *(w + "X" for w in lexicon.words)]).write(tmp_path / "flat.arpa")
    weights = tmp_path / "weights.json"
    common = "rescore", write(tmp_path / "in", rows), corpus, "--model", model, *sorted(words)
    common += "--lm", tmp_path / "flat.arpa"
    right = "".join(f"{id} {text}\n" for id, text in spoken.items())
    plain = cli(*common)
    assert plain.status == 0
    assert plain.out != right
    assert cli(*common, "--fit", weights).out == right
    assert json.loads(weights.read_text())["their score"] < 0
    assert cli(*common, "--weights", weights).out == right


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ('{"hmm": 1, "their ac_cost": -1}', "'their ac_cost'"),
        ('{"hmm": NaN}', "not a usable number"),
        ('{"hmm": "1"}', "not a usable number"),
        ("{}", "expected weights"),
        ("hmm=1", "not JSON"),
    ],
)
def test_bad_weights_are_refused(cli, model, corpus, spoken, tmp_path, weights, cause):
    lists = write(tmp_path / "in", [{"id": id, "text": text} for id, text in spoken.items()])
    (path := tmp_path / "w").write_text(weights)
    assert cli("rescore", lists, corpus, "--model", model, "--weights", path).refused(cause)


def test_mistakes_are_refused(cli, model, corpus, spoken, tmp_path):
    lists = write(tmp_path / "in", [{"id": id, "text": text} for id, text in spoken.items()])
    common = corpus, "--model", model
    assert cli("rescore", lists, *common, "--out", lists).refused("would be overwritten")
    assert cli("rescore", lists, *common, "--fit", tmp_path / "w").refused("better than others")
    assert cli("rescore", lists, *common, "--format", "xml").refused("jsonl")
    (codes := tmp_path / "codes").write_text("A1")
    assert cli("rescore", lists, *common, "--strings", codes, "-o", codes).refused("overwritten")
    assert cli("rescore", lists, *common, "--fit", codes, "-o", codes).refused("a file each")
    write(lists, [{"id": "stray", "text": "A"}])
    assert cli("rescore", lists, *common).refused("none of the lists' IDs")
