import shutil
from dataclasses import replace

import pytest

from kernelasr import Settings
from kernelasr.corpus import Utterance
from kernelasr.experiments import stages as stages_module
from kernelasr.experiments.stages import Stages
from kernelasr.language.ngram import NGram


def test_a_corpus_key_follows_contents_and_not_places(tmp_path):
    def key(utterance):
        return Stages(tmp_path).corpus_key([utterance])

    (tmp_path / "a.wav").write_bytes(b"one")
    utterance = Utterance("u", tmp_path / "a.wav", "A", "ann")
    first = key(utterance)
    moved = shutil.copy(utterance.path, tmp_path / "b.wav")
    assert key(replace(utterance, path=moved, source="elsewhere:1")) == first
    changes = {"text": "B", "speaker": None, "start": 0.1, "end": 2.0, "telephone": True}
    others = {key(replace(utterance, **{name: value})) for name, value in changes.items()}
    utterance.path.write_bytes(b"two")
    assert len(others | {first, key(utterance)}) == len(changes) + 2


def test_a_key_follows_settings_arrays_and_the_version(tmp_path, monkeypatch):
    def keys():
        ngrams = (NGram.estimate([text.split()], 2) for text in ("A B", "B A"))
        return {Stages(tmp_path).key(one) for one in (Settings(), Settings(seed=1), *ngrams)}

    first = keys()
    assert len(first) == 4 and keys() == first
    monkeypatch.setattr(stages_module, "version", lambda name: "99")
    assert not keys() & first


@pytest.mark.parametrize("name", ["k.bin", "k.json"])
def test_a_damaged_stage_is_done_again(tmp_path, name):
    stages = Stages(tmp_path)
    stages.file("k").write_bytes(b"model")
    assert stages.once("k", lambda: 1) == stages.once("k", lambda: 2) == 1
    (tmp_path / name).write_bytes(b'{"rec')
    assert stages.once("k", lambda: 3) == 3
