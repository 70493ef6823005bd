"""The commands that take a recording whole, where `transcribe` would split it."""

import json

import numpy as np
import pytest
import soundfile

from kernelasr.corpus import read_corpus, read_transcripts
from kernelasr.scoring import word_errors

RATE = 8000


@pytest.fixture
def commands(cli, model, tiny_corpus, tmp_path):
    """Runs each on the training speech, joined to last at least so many seconds."""

    def run(seconds):
        samples, texts = [], []
        for utterance in 10 * read_corpus(tiny_corpus / "train.csv"):
            if sum(map(len, samples)) < seconds * RATE:
                samples.append(utterance.audio().samples)
                texts.append(utterance.text)
        (corpus := tmp_path / "corpus").mkdir()
        soundfile.write(corpus / "long.wav", np.concatenate(samples), RATE)
        (corpus / "long.txt").write_text(text := " ".join(texts))
        lists = tmp_path / "lists.jsonl"
        lists.write_text(json.dumps({"id": "long", "nbest": [" ".join(texts[1:]), text]}))
        return text, [
            cli("align", corpus, "--model", model, "--out", tmp_path),
            cli("rescore", lists, corpus, "--model", model),
            cli("transcribe", corpus, "--model", model, "--lists", tmp_path / "own.jsonl"),
        ]

    return run


def test_over_30_seconds_all_of_it_is_heard(commands, tmp_path):
    text, (aligned, rescored, listed) = commands(35)
    assert aligned.status == rescored.status == listed.status == 0
    assert read_transcripts(tmp_path / "words.ctm") == {"long": text}
    assert rescored.out == f"long {text}\n"
    assert word_errors(text, listed.out.split()[1:]).wer < 0.15


def test_over_120_seconds_the_limit_is_named(commands):
    assert all(outcome.refused("120 s") for outcome in commands(121)[1])
