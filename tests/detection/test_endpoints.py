import tracemalloc

import numpy as np
import pytest

from kernelasr.detection import Endpointing, Splitter
from kernelasr.detection.endpoints import Endpointer
from kernelasr.errors import InputError
from kernelasr.frontend.audio import read_audio


def runs(*lengths):
    """Noise and speech in turn."""
    return np.resize([-5.0, 5.0], len(lengths)).repeat(lengths)


def spans(odds, **settings):
    endpointer = Endpointer(Endpointing(**settings))
    return endpointer.feed(odds) + endpointer.finish()


def test_short_pauses_are_bridged_and_edges_padded():
    assert spans(runs(100, 50, 79, 50, 80, 30, 10)) == [(75, 304), (334, 399)]
    assert spans(runs(10, 50)) == [(0, 60)]


def test_a_blip_is_no_utterance():
    assert spans(runs(100, 4, 200)) == spans(runs(300)) == spans(runs()) == []


def test_an_utterance_is_given_as_soon_as_its_pause_is_over():
    endpointer = Endpointer(Endpointing())
    assert endpointer.feed(runs(100, 50, 79)) == []
    assert endpointer.feed(runs(1)) == [(75, 175)]


def test_a_long_utterance_is_cut_in_its_pause_not_in_a_closure():
    odds = runs(0, 320, 21, 100, 4, 200)
    odds[441:445] = -15
    assert spans(odds, longest=5) == [(0, 330), (330, 645)]


@pytest.mark.parametrize("seed", range(20))
def test_spans_are_ordered_bounded_and_hold_all_speech(seed):
    rng = np.random.default_rng(seed)
    odds = runs(*rng.integers(12, 400, 40))
    longest = rng.uniform(2, 6)
    found = spans(odds, pause=rng.uniform(0.1, 4), padding=rng.uniform(0.1, 2), longest=longest)
    edges = np.ravel(found)
    assert (np.diff(np.r_[0, edges, len(odds)]) >= 0).all()
    assert np.diff(found).max() <= round(100 * longest)
    covered = np.searchsorted(edges, np.flatnonzero(odds > 0), side="right") % 2
    assert covered.mean() > 0.995  # a cut can strand a frame or two


def test_senseless_settings_are_refused():
    with pytest.raises(InputError, match=r"pause must be from 0\.1 to 10 s, not nan"):
        Endpointing(pause=float("nan"))


@pytest.fixture(scope="module")
def phrase(data):
    audio = read_audio(data / "an4/wav/an4test_clstk/mjwl/an391-mjwl-b.wav").resampled(22_050)
    return np.pad(audio.samples, 22_050)


def test_pieces_are_the_recordings_own_samples(phrase):
    samples, splitter = np.tile(phrase, 3), Splitter(22_050)
    pieces = [piece for chunk in np.array_split(samples, 99) for piece in splitter.feed(chunk)]
    pieces += splitter.finish()
    assert len(pieces) == 3
    for piece in pieces:
        first = round(100 * piece.start) * 22_050 // 100
        own = piece.audio.samples
        np.testing.assert_array_equal(own, samples[first : first + len(own)])


def test_memory_stays_constant(phrase):
    splitter, held = Splitter(22_050), []
    tracemalloc.start()
    for _ in range(30):
        splitter.feed(phrase)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held[20:]) < max(held[6:15]) + 100_000


def test_trimmed_words_in_digital_silence_are_found(data):
    words = [read_audio(path) for path in sorted(data.glob("fsdd/recordings/*_7.wav"))]
    splitter = Splitter(8_000)
    pieces = splitter.feed(np.concatenate([np.pad(word.samples, 6_000) for word in words]))
    assert 56 <= len(pieces + splitter.finish()) <= len(words) == 60
