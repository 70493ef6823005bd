import json

import pytest

from kernelasr.corpus.nbest import MAX_CHARACTERS, MAX_HYPOTHESES, Candidate, read_nbest
from kernelasr.errors import InputError


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def texts(lists):
    return {id: [candidate.text for candidate in own] for id, own in lists.items()}


def test_kaldi_lists_come_in_order_of_rank_with_their_costs(make):
    folder = make(
        {
            "text": "\ufeffa-1-10 C\r\na-1-1 A B \r\n\r\na-1-2\r\nb-1 D\r\n",
            "ac_cost": "b-1 4\na-1-1 1.5 \na-1-2 -2e3\na-1-10 3\n",
        }
    )
    lists = read_nbest(folder)
    assert texts(lists) == {"a-1": ["A B", "", "C"], "b": ["D"]}
    assert lists["a-1"][1] == Candidate("", {"ac_cost": -2000})
    assert read_nbest(folder / "text") == lists


@pytest.mark.parametrize(
    "content",
    [
        jsonl({"utt": "7", "text": "A B"}, {"utt": "7", "text": "C"}),
        jsonl({"id": 7, "rank": 10, "hyp": "C"}, {"id": 7, "rank": "9", "hyp": ["A", "B"]}),
        jsonl({"Utt_ID": "7", "N-best": ["A B", "C"]}),
        jsonl({"id": "7", "text": "A B", "alternatives": [{"text": "A B"}, {"text": " C "}]}),
        '\ufeff# lists\r\n{"utt": "7", "text": "A B", "score": null}\r\n\r\n{"utt":"7","text":"C"}',
    ],
)
def test_json_lines_in_their_usual_shapes(make, content):
    assert read_nbest(make({"l.jsonl": content}) / "l.jsonl") == {
        "7": [Candidate("A B"), Candidate("C")]
    }


def test_scores_are_kept_and_an_empty_list_is_an_empty_text(make):
    content = jsonl({"id": "a", "text": "A", "score": 0.25}, {"id": "b", "alternatives": []})
    lists = read_nbest(make({"l": content}) / "l")
    assert lists == {"a": [Candidate("A", {"score": 0.25})], "b": [Candidate("")]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no hypotheses"),
        ("a-1 A B\n", "l:1: expected one whole JSON object"),
        ("[" * 100_000, "l:1: expected one whole JSON object"),
        (jsonl({"text": "A"}), "no utterance is named"),
        (jsonl({"id": "a"}), "needs its words"),
        (jsonl({"id": "a", "nbest": "A"}), "must be an array"),
        (jsonl({"id": "a", "text": "A", "score": float("nan")}), "score is 'nan'"),
        (jsonl({"id": "a", "text": "A", "rank": [1]}), "not a finite number"),
        (jsonl({"id": "a", "text": "A", "rank": 1}, {"id": "a", "text": "B"}), "only some"),
        (jsonl({"id": "a", "nbest": ["A"] * (MAX_HYPOTHESES + 1)}), "hypotheses at most"),
        (jsonl({"id": "a", "text": "A " * MAX_CHARACTERS}), "characters"),
    ],
    ids=range(11),
)
def test_bad_json_lines_are_refused(make, content, cause):
    with pytest.raises(InputError, match=cause):
        read_nbest(make({"l": content}) / "l")


def test_every_fault_of_a_kaldi_list_is_named(make):
    folder = make({"text": "a A\na-1 A\na-1 B\na-2 C\na-3 D\n", "lm_cost": "a-1 1\na-2 many\n"})
    with pytest.raises(InputError) as error:
        read_nbest(folder)
    for cause in ("text:1: a: expected", "text:3: a-1: duplicate", "'many'", "a-3: not in lm_cost"):
        assert cause in str(error.value)


def test_real_lists(data):
    kaldi, sphinx = (read_nbest(data / "an4-nbest" / n) for n in ("kaldi", "pocketsphinx.jsonl"))
    assert kaldi.keys() == sphinx.keys()
    assert [sum(map(len, lists.values())) for lists in (kaldi, sphinx)] == [1022, 1299]
